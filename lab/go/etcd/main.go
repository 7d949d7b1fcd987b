// A current etcd, which the API server's watch cache and WatchList need.
package main

import (
	"flag"
	"log"
	"net/url"

	"go.etcd.io/etcd/server/v3/embed"
)

func main() {
	host := flag.String("host", "127.0.0.1", "the address to listen on, at ports 2379 and 2380")
	directory := flag.String("data-dir", "etcd", "where the data goes")
	flag.Parse()

	clients := []url.URL{{Scheme: "http", Host: *host + ":2379"}}
	peers := []url.URL{{Scheme: "http", Host: *host + ":2380"}}
	config := embed.NewConfig()
	config.Dir, config.UnsafeNoFsync, config.LogLevel = *directory, true, "warn"
	config.ListenClientUrls, config.AdvertiseClientUrls = clients, clients
	config.ListenPeerUrls, config.AdvertisePeerUrls = peers, peers
	config.InitialCluster = config.InitialClusterFromName(config.Name)
	etcd, err := embed.StartEtcd(config)
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(<-etcd.Err())
}

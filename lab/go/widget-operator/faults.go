package main

// Faults of the network and the process, beneath the library. What it makes of them is its own doing.

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
)

var (
	// A new container is rid of these.
	deadWatch, hungLease, lostTimers, backendDown, badReviews, slowReviews atomic.Bool

	cutOffMarker = path.Join(podRoot, "cut-off")
	firstList    sync.Once
)

// withFaults takes `POST /fault/NAME` on port 8082.
func withFaults(config *rest.Config) *rest.Config {
	dialer := connrotation.NewDialer(dial)
	faults := map[string]func(){
		"dead-watch":       func() { deadWatch.Store(true) },
		"stop-renewing":    func() { hungLease.Store(true) },
		"lose-timers":      func() { lostTimers.Store(true) },
		"backend-down":     func() { backendDown.Store(true) },
		"bad-reviews":      func() { badReviews.Store(true) },
		"slow-reviews":     func() { slowReviews.Store(true) },
		"drop-connections": dialer.CloseAll,
		"cut-off": func() {
			must(os.WriteFile(cutOffMarker, nil, 0o600))
			dialer.CloseAll()
		},
		"freeze": func() {
			time.AfterFunc(200*time.Millisecond, func() { must(syscall.Kill(os.Getpid(), syscall.SIGSTOP)) })
		},
	}
	switches := http.NewServeMux()
	for name, strike := range faults {
		switches.HandleFunc("/fault/"+name, func(answer http.ResponseWriter, _ *http.Request) {
			strike()
			io.WriteString(answer, "{}")
		})
	}
	go func() { must(http.ListenAndServe(podIP+":8082", switches)) }()
	config.Dial = dialer.DialContext
	config.WrapTransport = func(next http.RoundTripper) http.RoundTripper { return faultyTransport{next} }
	return config
}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	if _, err := os.Stat(cutOffMarker); err == nil {
		address = podIP + ":1"
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

type faultyTransport struct{ next http.RoundTripper }

func (t faultyTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if hungLease.Load() && strings.HasSuffix(request.URL.Path, leaseName) {
		select {}
	}
	if strings.HasSuffix(request.URL.Path, "/widgets") {
		firstList.Do(func() { time.Sleep(*syncDelay) })
	}
	response, err := t.next.RoundTrip(request)
	if err == nil && request.URL.Query().Get("watch") == "true" {
		response.Body = mortalWatch{response.Body}
	}
	return response, err
}

// mortalWatch can lose its events and its end, as behind a proxy that has forgotten the stream.
type mortalWatch struct{ io.ReadCloser }

func (w mortalWatch) Read(buffer []byte) (int, error) {
	n, err := w.ReadCloser.Read(buffer)
	if deadWatch.Load() {
		select {}
	}
	return n, err
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

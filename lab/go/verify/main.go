// Verifies server certificates as the API server does. It reads one JSON case a line, and prints the error of each.
package main

import (
	"crypto/x509"
	"encoding/json"
	"log"
	"os"
)

type served struct {
	Chain  [][]byte // DER, the leaf first
	Bundle []byte   // PEM
	Name   string
}

func (s served) verify() error {
	options := x509.VerifyOptions{DNSName: s.Name, Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool()}
	options.Roots.AppendCertsFromPEM(s.Bundle)
	var leaf *x509.Certificate
	for _, der := range s.Chain {
		certificate, err := x509.ParseCertificate(der)
		if err != nil {
			return err
		}
		if leaf == nil {
			leaf = certificate
		} else {
			options.Intermediates.AddCert(certificate)
		}
	}
	_, err := leaf.Verify(options)
	return err
}

func main() {
	cases, answers := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for cases.More() {
		var next served
		if err := cases.Decode(&next); err != nil {
			log.Fatal(err)
		}
		refusal := ""
		if err := next.verify(); err != nil {
			refusal = err.Error()
		}
		if err := answers.Encode(refusal); err != nil {
			log.Fatal(err)
		}
	}
}

// Command workload is what the lab's pods run besides lbshim: a strict backend,
// a client that makes a request when asked, and the sandbox's idle process.
package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/pires/go-proxyproto"

	"github.com/lbshim/lbshim/e2e/probe"
)

const timeout = 10 * time.Second

func main() {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, os.Interrupt)
	switch os.Args[len(os.Args)-1] {
	case "backend":
		go serveBackend(probe.PlainPort, false)
		go serveBackend(probe.ProxyPort, true)
	case "client":
		go serveClient()
	}
	<-stop
}

func serveBackend(port int, needsHeader bool) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{Port: port})
	if err != nil {
		log.Fatal(err)
	}
	for {
		conn, err := listener.AcceptTCP()
		if err != nil {
			log.Fatal(err)
		}
		go func() {
			if err := answer(conn, needsHeader); err != nil {
				log.Printf("resetting %s: %v", conn.RemoteAddr(), err)
				_ = conn.SetLinger(0)
			}
			_ = conn.Close()
		}()
	}
}

// answer tells an HTTP client which address it appears to come from.
func answer(conn net.Conn, needsHeader bool) error {
	_ = conn.SetDeadline(time.Now().Add(timeout))
	in := bufio.NewReader(conn)
	source := conn.RemoteAddr()
	if needsHeader {
		header, err := proxyproto.Read(in)
		if err != nil {
			return err
		}
		source = header.SourceAddr
	}
	if method, _ := in.Peek(len(http.MethodGet)); string(method) != http.MethodGet {
		return errors.New("not plain HTTP")
	}
	if _, err := http.ReadRequest(in); err != nil {
		return err
	}
	host, _, _ := net.SplitHostPort(source.String())
	_, err := fmt.Fprintf(conn, "HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(host), host)
	return err
}

func serveClient() {
	server := &http.Server{
		Addr:              fmt.Sprintf(":%d", probe.ClientPort),
		ReadHeaderTimeout: timeout,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, err := probe.Get(r.Context(), nil, r.FormValue("url"))
			if err != nil {
				http.Error(w, err.Error(), http.StatusBadGateway)
				return
			}
			_, _ = io.WriteString(w, body)
		}),
	}
	log.Fatal(server.ListenAndServe())
}

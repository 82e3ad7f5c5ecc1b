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
		go serve(probe.PlainPort, func(conn net.Conn) error { return answer(conn, false) })
		go serve(probe.ProxyPort, func(conn net.Conn) error { return answer(conn, true) })
		go serve(probe.GreetingPort, greet)
	case "client":
		go serveClient()
	}
	<-stop
}

func serve(port int, handle func(net.Conn) error) {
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
			_ = conn.SetDeadline(time.Now().Add(timeout))
			if err := handle(conn); err != nil {
				log.Printf("resetting %s: %v", conn.RemoteAddr(), err)
				_ = conn.SetLinger(0)
			}
			_ = conn.Close()
		}()
	}
}

func greet(conn net.Conn) error {
	if _, err := io.WriteString(conn, "SSH-2.0-lab\r\n"); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, conn)
	return err
}

// answer tells an HTTP client which address it appears to come from.
func answer(conn net.Conn, needsHeader bool) error {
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

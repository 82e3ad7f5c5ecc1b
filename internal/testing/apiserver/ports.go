package apiserver

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// Below the ports that kernels give to outgoing connections, which could take one before its server starts.
const firstPort, portCount = 11000, 9000

// reservations keeps each port's UDP twin open until this process ends, which tells other test processes to pass it over.
var reservations sync.Map

// FreeAddress returns a loopback host:port that nothing listens on, and never the same one twice.
func FreeAddress() (address string, err error) {
	for range 100 {
		address = fmt.Sprintf("127.0.0.1:%d", firstPort+rand.IntN(portCount))
		if err = reserve(address); err == nil {
			return address, nil
		}
	}
	return "", fmt.Errorf("find a free port: %w", err)
}

func reserve(address string) error {
	twin, err := net.ListenPacket("udp", address)
	if err != nil {
		return err
	}
	reservations.Store(address, twin)
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	return listener.Close()
}

package dev

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"

	"capstan/rpc/hadoop/site"
)

const (
	// Well-known services crowd the ports below firstPort.
	firstPort, lastPort = 10_000, 65_535
	// usualEphemeral is where Linux begins the ports of outgoing connections. macOS begins higher.
	usualEphemeral = 32_768
	// fewPorts is too few to be shared by the clusters of one host.
	fewPorts = 2_000
)

// planMembers names the processes of a new cluster, and finds them free ports.
func planMembers(shape Shape) ([]member, error) {
	hadoopPorts := 0
	if shape.YARN {
		hadoopPorts = len(site.AddressKeys)
	}
	addresses, err := FreeAddresses((4+hadoopPorts)*shape.Replicas + shape.Agents)
	if err != nil {
		return nil, err
	}
	take := func() (address string) {
		address, addresses = addresses[0], addresses[1:]
		return address
	}
	var members []member
	for _, name := range shape.Names(Server) {
		m := member{Name: name, Kind: Server, API: take(), Gossip: take(), HTTP: take(), Console: take()}
		for range hadoopPorts {
			m.Hadoop = append(m.Hadoop, take())
		}
		members = append(members, m)
	}
	for _, name := range shape.Names(Agent) {
		members = append(members, member{Name: name, Kind: Agent, Gossip: take()})
	}
	return members, nil
}

// FreeAddresses returns n loopback addresses that are free for TCP and UDP. They
// are random, so that clusters can start at once, and outside the kernel's
// ephemeral range, so that no outgoing connection takes a stopped process's port.
func FreeAddresses(n int) ([]string, error) {
	// Where the file is missing, the empty text selects the usual range.
	ephemeral, _ := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range")
	ports := candidatePorts(string(ephemeral))
	var addresses []string
	var lastErr error
	for _, i := range rand.Perm(len(ports)) {
		if len(addresses) == n {
			break
		}
		address := fmt.Sprint("127.0.0.1:", ports[i])
		if err := checkFree(address); err != nil {
			lastErr = err
		} else {
			addresses = append(addresses, address)
		}
	}
	if len(addresses) < n {
		return nil, errors.Join(fmt.Errorf("cannot find %d free ports on 127.0.0.1", n), lastErr)
	}
	return addresses, nil
}

// candidatePorts lists the ports outside an ephemeral range, which is written as "low high".
func candidatePorts(ephemeral string) []int {
	var low, high int
	if _, err := fmt.Sscan(ephemeral, &low, &high); err != nil || max(low-firstPort, 0)+lastPort-high < fewPorts {
		low, high = usualEphemeral, lastPort
	}
	var ports []int
	for port := firstPort; port <= lastPort; port++ {
		if port < low || port > high {
			ports = append(ports, port)
		}
	}
	return ports
}

func checkFree(address string) error {
	stream, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	packets, err := net.ListenPacket("udp", address)
	if err == nil {
		err = packets.Close()
	}
	return errors.Join(err, stream.Close())
}

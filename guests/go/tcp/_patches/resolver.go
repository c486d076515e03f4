package net

import (
	"context"
	"errors"
	"net/netip"
	_ "unsafe" // for go:linkname

	"golang.org/x/net/dns/dnsmessage"
)

//go:linkname hostLookup tfwasm/bridge/tcp.Lookup
func hostLookup(ctx context.Context, name string) ([]netip.Addr, error)

//go:linkname hostLookupRecords tfwasm/bridge/tcp.LookupRecords
func hostLookupRecords(ctx context.Context, name string, kind uint16) ([]byte, error)

// offered is a name server that no settings have, so a dial of it is the one in hasOwnServer.
const offered = "127.53.53.53:53"

// hasOwnServer tells a resolver whose answers could differ from the host's.
func (r *Resolver) hasOwnServer(ctx context.Context) bool {
	if r == nil || r.Dial == nil {
		return false
	}
	// Nothing is sent, since that address is refused. The error tells where the dialer was going.
	conn, err := r.Dial(ctx, "udp", offered)
	if conn != nil && err == nil {
		conn.Close()
	}
	var refusal *OpError
	return !errors.As(err, &refusal) || refusal.Err != errOnlyTCP || refusal.Addr.String() != offered
}

func (r *Resolver) askHost(ctx context.Context, host string) ([]netip.Addr, error) {
	if host != "localhost" && r.hasOwnServer(ctx) {
		return nil, &DNSError{Name: host, Err: "the sandbox offers no name server but the host's"}
	}
	return hostLookup(ctx, host)
}

func (r *Resolver) lookupIP(ctx context.Context, network, host string) (found []IPAddr, err error) {
	addresses, err := r.askHost(ctx, host)
	for _, address := range addresses {
		if version := ipVersion(network); version == 0 || address.Is4() == (version == '4') {
			found = append(found, IPAddr{IP: address.AsSlice()})
		}
	}
	if err == nil && found == nil {
		err = newDNSError(errNoSuchHost, host, "")
	}
	return found, err
}

func (r *Resolver) lookupHost(ctx context.Context, host string) (found []string, err error) {
	addresses, err := r.askHost(ctx, host)
	for _, address := range addresses {
		found = append(found, address.String())
	}
	return found, err
}

// hostSettings stands for the host's resolv.conf, which the host applies. It searches for each type apart, so the
// addresses, which tell the name that was meant, must answer first.
var hostSettings = dnsConfig{singleRequest: true}

func (r *Resolver) settings(ctx context.Context) *dnsConfig {
	if r.hasOwnServer(ctx) {
		return getSystemDNSConfig()
	}
	return &hostSettings
}

func (r *Resolver) lookup(ctx context.Context, name string, qtype dnsmessage.Type, _ *dnsConfig) (dnsmessage.Parser, string, error) {
	return r.stockLookup(ctx, name, qtype, r.settings(ctx))
}

func (r *Resolver) lookupCNAME(ctx context.Context, name string) (string, error) {
	return r.goLookupCNAME(ctx, name, hostLookupFilesDNS, r.settings(ctx))
}

func (r *Resolver) lookupAddr(ctx context.Context, addr string) ([]string, error) {
	return r.goLookupPTR(ctx, addr, hostLookupFilesDNS, nil)
}

func (conf *dnsConfig) nameList(name string) []string {
	if conf != &hostSettings {
		return conf.stockNameList(name)
	}
	return []string{name}
}

func (r *Resolver) tryOneName(ctx context.Context, conf *dnsConfig, name string, qtype dnsmessage.Type) (answers dnsmessage.Parser, server string, err error) {
	if conf != &hostSettings {
		return r.stockTryOneName(ctx, conf, name, qtype)
	}
	message, err := hostLookupRecords(ctx, name, uint16(qtype))
	if err != nil {
		return answers, "", err
	}
	if _, err = answers.Start(message); err == nil {
		err = answers.SkipAllQuestions()
	}
	if err == nil {
		err = skipToAnswer(&answers, qtype)
	}
	if err != nil {
		return answers, "", newDNSError(err, name, "")
	}
	return answers, "", nil
}

// sortByRFC6724 would open datagram sockets. The addresses that are used come from the host, in its order.
func sortByRFC6724([]IPAddr) {}

package tls

import (
	"context"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"slices"
	"time"
	_ "unsafe" // for go:linkname
)

// hostSession must stay identical to Session in the bridge's package http.
type hostSession = struct {
	Version, CipherSuite, Group uint16
	Protocol                    string
	Certificates, VerifiedChain [][]byte
	OCSPResponse                []byte
	CloseWrite                  func()
}

//go:linkname hostHandshake tfwasm/bridge/http.Handshake
func hostHandshake(conn net.Conn, config *Config, versions []uint16, choose func([][]byte, []uint16) (*Certificate, error), judge func(*hostSession) error) (*hostSession, error)

//go:linkname hostAlertIn tfwasm/bridge/http.AlertIn
func hostAlertIn(err error) (uint8, bool)

// clientHandshake leaves the cryptography to the host. The certificates are still judged here, by the provider's rules.
func (c *Conn) clientHandshake(ctx context.Context) error {
	if c.config == nil {
		c.config = defaultConfig()
	}
	config, versions := c.config, c.config.supportedVersions(roleClient)
	isInvalid := len(versions) == 0 || config.ServerName == "" && !config.InsecureSkipVerify
	if isInvalid || c.quic != nil || c.handshakes > 0 || config.EncryptedClientHelloConfigList != nil || config.KeyLogWriter != nil {
		return c.stockClientHandshake(ctx)
	}
	choose := func(authorities [][]byte, schemes []uint16) (*Certificate, error) {
		request := &CertificateRequestInfo{AcceptableCAs: authorities, Version: versions[0], ctx: ctx}
		for _, scheme := range schemes {
			request.SignatureSchemes = append(request.SignatureSchemes, SignatureScheme(scheme))
			// The version is not told yet, but the host drops these under TLS 1.3.
			if kind, _, _ := typeAndHashFromSignatureScheme(SignatureScheme(scheme)); kind == signaturePKCS1v15 {
				request.Version = VersionTLS12
			}
		}
		return c.getClientCertificate(request)
	}
	// The host may yet decline, and c must then be as new.
	judged := Client(c.conn, config)
	session, err := hostHandshake(c.conn, config, versions, choose, func(session *hostSession) error {
		judged.enter(session)
		if !config.InsecureSkipVerify {
			judged.verifiedChains = parseChain(session.VerifiedChain, config.time())
		}
		return judged.verifyServerCertificate(session.Certificates)
	})
	if err != nil {
		return fromHost(err)
	}
	if session == nil {
		return c.stockClientHandshake(ctx)
	}
	c.enter(session)
	c.peerCertificates, c.verifiedChains = judged.peerCertificates, judged.verifiedChains
	c.isHandshakeComplete.Store(true)
	return nil
}

func (c *Conn) enter(session *hostSession) {
	c.host, c.haveVers, c.extMasterSecret = session, true, true
	c.vers, c.cipherSuite, c.curveID = session.Version, session.CipherSuite, CurveID(session.Group)
	c.serverName, c.clientProtocol = hostnameInSNI(c.config.ServerName), session.Protocol
	c.ekm = func(string, []byte, int) ([]byte, error) {
		return nil, errors.New("tls: the sandbox holds this connection's keys; exporting them needs `tfwasm grant --tcp` alone")
	}
	if len(session.OCSPResponse) > 0 {
		c.ocspResponse = session.OCSPResponse
	}
}

// parseChain returns nothing if Go might judge otherwise than the host has, which does not look at the root itself.
func parseChain(chain [][]byte, now time.Time) [][]*x509.Certificate {
	var parsed []*x509.Certificate
	for i, der := range chain {
		certificate, err := globalCertCache.newCert(der)
		if err != nil || now.Before(certificate.NotBefore) || now.After(certificate.NotAfter) {
			return nil
		}
		mayIssue := certificate.IsCA && (certificate.MaxPathLen < 0 || certificate.MaxPathLen >= i-1) &&
			(certificate.KeyUsage == 0 || certificate.KeyUsage&x509.KeyUsageCertSign != 0) &&
			(certificate.ExtKeyUsage == nil || slices.Contains(certificate.ExtKeyUsage, x509.ExtKeyUsageServerAuth))
		if i > 0 && !mayIssue && certificate.Version >= 3 || len(certificate.UnhandledCriticalExtensions) > 0 {
			return nil
		}
		parsed = append(parsed, certificate)
	}
	if parsed == nil {
		return nil
	}
	return [][]*x509.Certificate{parsed}
}

func (c *Conn) writeRecordLocked(typ recordType, data []byte) (int, error) {
	switch {
	case c.host == nil:
		return c.stockWriteRecordLocked(typ, data)
	case typ == recordTypeApplicationData:
		n, err := c.conn.Write(data)
		return n, fromHost(err)
	}
	// Every alert that a client sends is its last word.
	c.host.CloseWrite()
	return len(data), nil
}

func (c *Conn) readFromHost(b []byte) (int, error) {
	n, err := c.conn.Read(b)
	return n, fromHost(err)
}

// fromHost gives the errors of the host's TLS the form of this package's own.
func fromHost(err error) error {
	if err == nil {
		return nil
	}
	if number, isAlert := hostAlertIn(err); isAlert {
		return &permanentError{&net.OpError{Op: "remote error", Err: alert(number)}}
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

//go:build wasip1

package http

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	_ "unsafe" // for go:linkname

	"tfwasm/bridge/abi"
	"tfwasm/bridge/tcp"
	"tfwasm/bridge/wit"
)

// The host takes no more.
const maxRoots = 8

// Session must stay identical to hostSession in _patches/tls.go.
type Session = struct {
	Version, CipherSuite, Group uint16
	Protocol                    string
	Certificates, VerifiedChain [][]byte
	OCSPResponse                []byte
	CloseWrite                  func()
}

// Handshake has the host do the TLS on conn, and calls judge once on the server. It returns neither a session nor an
// error if Go must do it.
func Handshake(conn net.Conn, config *tls.Config, versions []uint16, choose func(authorities [][]byte, schemes []uint16) (*tls.Certificate, error), judge func(*Session) error) (*Session, error) {
	connection := tcp.Behind(conn)
	if connection == nil {
		return nil, nil
	}
	var session *Session
	consider := func(state wit.NetworkTlsState) error {
		session = &Session{
			state.Version, state.CipherSuite, state.Group, state.Protocol,
			state.Certificates, state.VerifiedChain, state.OcspResponse, connection.CloseWrite,
		}
		return judge(session)
	}
	ctx, interruption := connection.Await()
	result, _ := wit.NetworkStartTls(ctx, connection.ID, settingsOf(config, versions))
	for {
		if err := interruption(); err != nil {
			return nil, opError(conn, err)
		}
		if result.Case == abi.Err {
			return nil, handshakeError(conn, result.Err)
		}
		switch step := result.Ok; step.Case {
		case wit.NetworkTlsStepDeclined:
			return nil, nil
		case wit.NetworkTlsStepServerShown:
			if err := consider(step.ServerShown); err != nil {
				return nil, err
			}
			result, _ = wit.NetworkAccept(ctx, connection.ID)
		case wit.NetworkTlsStepDone:
			if session != nil {
				return session, nil
			}
			err := consider(step.Done)
			return session, err
		default:
			identity, err := choose(step.IdentityWanted.Authorities, step.IdentityWanted.SignatureSchemes)
			if err != nil {
				return nil, err
			}
			// The host says what to do about a key that cannot be handed over.
			key, _ := x509.MarshalPKCS8PrivateKey(identity.PrivateKey)
			result, _ = wit.NetworkPresent(ctx, connection.ID, identity.Certificate, key)
		}
	}
}

// versions has the newest first.
func settingsOf(config *tls.Config, versions []uint16) wit.NetworkTlsSettings {
	settings := wit.NetworkTlsSettings{
		ServerName:      config.ServerName,
		Protocols:       config.NextProtos,
		MinVersion:      versions[len(versions)-1],
		MaxVersion:      versions[0],
		CipherSuites:    config.CipherSuites,
		UsesSystemRoots: config.RootCAs == nil && !config.InsecureSkipVerify,
		Roots:           lastRoots(config.RootCAs, maxRoots),
		HasIdentity:     len(config.Certificates) > 0 || config.GetClientCertificate != nil,
		MayRenegotiate:  config.Renegotiation != tls.RenegotiateNever,
	}
	for _, curve := range config.CurvePreferences {
		settings.Groups = append(settings.Groups, uint16(curve))
	}
	return settings
}

func handshakeError(conn net.Conn, failure wit.NetworkFailure) error {
	switch failure.Kind {
	case "cut-short":
		return io.EOF
	case "other":
		return errors.New(string(failure.Detail))
	case "not-tls":
		err := tls.RecordHeaderError{Msg: "first record does not look like a TLS handshake", Conn: conn}
		copy(err.RecordHeader[:], failure.Detail)
		return err
	}
	return opError(conn, tcp.Explain("read", failure))
}

func opError(conn net.Conn, err error) error {
	return &net.OpError{Op: "read", Net: "tcp", Source: conn.LocalAddr(), Addr: conn.RemoteAddr(), Err: err}
}

// AlertIn returns the alert that a server sent, if that is what err is.
func AlertIn(err error) (uint8, bool) {
	var alert tcp.Alert
	isAlert := errors.As(err, &alert)
	return uint8(alert), isAlert
}

//go:linkname lastRoots crypto/x509.lastOf
func lastRoots(pool *x509.CertPool, count int) [][]byte

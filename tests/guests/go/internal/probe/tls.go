package probe

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

func setTLS(config *tls.Config, key, value string) {
	number, _ := strconv.ParseUint(value, 0, 16)
	switch key {
	case "ca":
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM([]byte(value))
	case "identity":
		pair, _ := tls.X509KeyPair([]byte(value), []byte(value))
		config.Certificates = append(config.Certificates, pair)
	case "identity-callback":
		config.GetClientCertificate = func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
			pair, err := tls.X509KeyPair([]byte(value), []byte(value))
			return &pair, errors.Join(err, request.SupportsCertificate(&pair))
		}
	case "server-name":
		config.ServerName = value
	case "insecure":
		config.InsecureSkipVerify = true
	case "min-version":
		config.MinVersion = uint16(number)
	case "max-version":
		config.MaxVersion = uint16(number)
	case "cipher":
		config.CipherSuites = []uint16{uint16(number)}
	case "curve":
		config.CurvePreferences = []tls.CurveID{tls.CurveID(number)}
	case "alpn":
		config.NextProtos = strings.Split(value, ",")
	case "reject-peer":
		config.VerifyPeerCertificate = func(presented [][]byte, chains [][]*x509.Certificate) error {
			return fmt.Errorf("rejected %d certificates and %d chains", len(presented), len(chains))
		}
	case "reject-connection":
		config.VerifyConnection = func(state tls.ConnectionState) error { return errors.New("rejected " + describeTLS(state)) }
	default:
		panic("unknown option " + key)
	}
}

func describeTLS(state tls.ConnectionState) string {
	text := fmt.Sprintf("%s for %q speaking %q", tls.VersionName(state.Version), state.ServerName, state.NegotiatedProtocol)
	for _, certificate := range state.PeerCertificates {
		text += fmt.Sprint(", shown ", certificate.DNSNames, certificate.IPAddresses)
	}
	for _, chain := range state.VerifiedChains {
		text += fmt.Sprintf(", verified by %s in %d", chain[len(chain)-1].Subject.CommonName, len(chain))
	}
	return text + "\n"
}

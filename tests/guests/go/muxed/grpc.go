package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"os"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"example.com/terraform-provider-fixture/internal/probe"
)

// Only this fixture has it, since gRPC makes a component much larger.
func init() {
	probe.All["grpc"] = chat
}

// chat takes an address, a CA and then words. It sends each word once the last has come back, with the variable TOKEN.
func chat(ctx context.Context, args []string) (string, error) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(args[1]))
	client, err := grpc.NewClient(args[0], grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{RootCAs: roots})), grpc.WithDisableServiceConfig())
	if err != nil {
		return "", err
	}
	defer client.Close()
	ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+os.Getenv("TOKEN"))
	stream, err := client.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, "/test.Echo/Chat")
	if err != nil {
		return "", err
	}
	var heard []string
	for _, word := range args[2:] {
		var answer wrapperspb.StringValue
		// Receiving tells why sending failed.
		_ = stream.SendMsg(wrapperspb.String(word))
		if err := stream.RecvMsg(&answer); err != nil {
			return "", err
		}
		heard = append(heard, answer.Value)
	}
	if err := stream.CloseSend(); err != nil {
		return "", err
	}
	if err := stream.RecvMsg(new(wrapperspb.StringValue)); err != io.EOF {
		return "", err
	}
	return fmt.Sprint(heard, stream.Trailer()["x-count"]), nil
}

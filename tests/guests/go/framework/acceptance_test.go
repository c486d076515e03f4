package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-testing/echoprovider"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"

	"example.com/terraform-provider-fixture/internal/modern"
)

// This suite is the subject of the tests of `tfwasm test`, and some of it is meant to fail there.

func expect(t *testing.T, step, pattern string) {
	resource.Test(t, resource.TestCase{
		ProtoV6ProviderFactories: map[string]func() (tfprotov6.ProviderServer, error){
			"fixture": providerserver.NewProtocol6WithError(modern.New()),
			"echo":    echoprovider.NewProviderServer(),
		},
		Steps: []resource.TestStep{{
			Config: fmt.Sprintf(`
				data "fixture_probe" "it" { run = ["steps", %q] }
				provider "echo" { data = data.fixture_probe.it.result }
				resource "echo" "it" {}`, step),
			Check: resource.TestMatchResourceAttr("echo.it", "data", regexp.MustCompile(pattern)),
		}},
	})
}

func TestWithinItsGrants(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(202) }))
	defer server.Close()
	source, _ := filepath.Abs("main.go")
	t.Run("loopback", func(t *testing.T) { expect(t, "http|GET|"+server.URL, "^202") })
	t.Run("temporary", func(t *testing.T) { expect(t, "save|"+t.TempDir()+"/new/file", "^$") })
	t.Run("package", func(t *testing.T) { expect(t, "read|"+source, "package main") })
}

func TestNeedsAGrant(t *testing.T) {
	t.Setenv("FIXTURE_COLOUR", "green")
	t.Run("odd (name)", func(t *testing.T) { expect(t, "getenv|FIXTURE_COLOUR", "^green$") })
}

func TestOnlyInProcess(t *testing.T) {
	local := time.Local
	time.Local = time.FixedZone("fake", 61*60)
	defer func() { time.Local = local }()
	expect(t, "zone", "01:01$")
}

func TestWithoutTheProvider(t *testing.T) {
	if modern.New() == nil {
		t.Fail()
	}
}

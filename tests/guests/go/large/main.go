// A provider that works as hard to start as the large ones do, and tells what its initialisers saw.
package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"hash/maphash"
	mathrand "math/rand"
	"os"
	"regexp"
	"strconv"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/plugin"

	"example.com/terraform-provider-fixture/internal/legacy"
)

// atStart names the one of these that an initialiser looks at. The linker sets it.
var atStart string

var looks = map[string]func() any{
	"clock":    func() any { return time.Now().UnixNano() },
	"crypto":   func() any { return rand.Text() },
	"file":     func() any { text, _ := os.ReadFile("seen"); return string(text) },
	"hash":     func() any { return maphash.String(maphash.MakeSeed(), "") },
	"math":     func() any { return mathrand.Uint64() },
	"variable": func() any { return os.Getenv("FIXTURE_SEEN") },
}

var (
	order     string // differs between any two runs of the first initialiser
	seen      any
	resources = map[string]*schema.Resource{}
)

func init() {
	for number := range 1000 {
		resources["fixture_type"+strconv.Itoa(number)] = resource(number)
	}
	for name := range resources {
		if order += name; len(order) > 200 {
			break
		}
	}
}

func init() {
	seen = looks["variable"]()
	if look := looks[atStart]; look != nil {
		seen = look()
	}
}

func resource(number int) *schema.Resource {
	pattern := regexp.MustCompile(fmt.Sprintf(`^projects/(?P<project>[^/]+)/things%d/(?P<name>[a-z][-a-z0-9]{0,9})$`, number))
	made := legacy.New().ResourcesMap["fixture_legacy_null"]
	for field := range 30 {
		made.Schema[fmt.Sprintf("field%d", field)] = &schema.Schema{
			Type: schema.TypeString, Optional: true, ForceNew: true, Description: fmt.Sprintf("Field %d of %v.", field, pattern),
		}
	}
	return made
}

func start() *schema.Resource {
	return &schema.Resource{
		Schema: map[string]*schema.Schema{
			"saw": {Type: schema.TypeMap, Elem: &schema.Schema{Type: schema.TypeString}, Computed: true},
		},
		ReadContext: func(_ context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
			d.SetId("start")
			<-time.After(time.Millisecond)
			saw := map[string]string{"order": order, "at start": fmt.Sprint(seen)}
			for name, look := range looks {
				saw[name] = fmt.Sprint(look())
			}
			return diag.FromErr(d.Set("saw", saw))
		},
	}
}

func main() {
	provider := legacy.New()
	provider.ResourcesMap, provider.DataSourcesMap = resources, map[string]*schema.Resource{"fixture_start": start()}
	plugin.Serve(&plugin.ServeOpts{ProviderFunc: func() *schema.Provider { return provider }})
}

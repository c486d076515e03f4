// A provider that works as hard to start as the large ones do, and tells what its initialisers saw.
package main

import (
	"context"
	"fmt"
	"regexp"
	"strconv"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/plugin"

	"example.com/terraform-provider-fixture/internal/legacy"
	"example.com/terraform-provider-fixture/internal/start"
)

var resources = map[string]*schema.Resource{}

func init() {
	for number := range 1000 {
		resources["fixture_type"+strconv.Itoa(number)] = resource(number)
	}
	start.Shuffle()
}

func init() { start.Look("variable") }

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

func witness() *schema.Resource {
	return &schema.Resource{
		Schema: map[string]*schema.Schema{
			"saw": {Type: schema.TypeMap, Elem: &schema.Schema{Type: schema.TypeString}, Computed: true},
		},
		ReadContext: func(_ context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
			d.SetId("start")
			return diag.FromErr(d.Set("saw", start.Saw()))
		},
	}
}

func main() {
	provider := legacy.New()
	provider.ResourcesMap, provider.DataSourcesMap = resources, map[string]*schema.Resource{"fixture_start": witness()}
	plugin.Serve(&plugin.ServeOpts{ProviderFunc: func() *schema.Provider { return provider }})
}

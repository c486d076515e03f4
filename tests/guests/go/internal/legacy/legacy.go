// Package legacy is the SDKv2 fixture.
package legacy

import (
	"cmp"
	"context"
	"errors"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"example.com/terraform-provider-fixture/internal/api"
)

func New() *schema.Provider {
	return &schema.Provider{
		Schema: map[string]*schema.Schema{"endpoint": {Type: schema.TypeString, Optional: true}},
		ConfigureContextFunc: func(_ context.Context, d *schema.ResourceData) (any, diag.Diagnostics) {
			return api.New(d.Get("endpoint").(string)), nil
		},
		ResourcesMap: map[string]*schema.Resource{
			"fixture_legacy_null":   null(),
			"fixture_legacy_object": object(),
			"fixture_legacy_region": region(),
		},
	}
}

func null() *schema.Resource {
	return &schema.Resource{
		Schema: map[string]*schema.Schema{
			"triggers": {Type: schema.TypeMap, Elem: &schema.Schema{Type: schema.TypeString}, Optional: true, ForceNew: true},
		},
		CreateContext: func(_ context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
			d.SetId("null")
			return nil
		},
		ReadContext:   schema.NoopContext,
		DeleteContext: schema.NoopContext,
	}
}

// region's schema depends on a variable, or the file that another names: SDKv2 makes the argument optional if it has a default.
// It reads one file as it starts, and the other when it is asked for its schema.
func region() *schema.Resource {
	resource, early := null(), textIn("FIXTURE_REGION_FILE")
	fallback := func() (any, error) {
		return schema.EnvDefaultFunc("FIXTURE_REGION", cmp.Or(early, textIn("FIXTURE_DEFAULT_FILE")))()
	}
	resource.Schema["region"] = &schema.Schema{Type: schema.TypeString, Required: true, ForceNew: true, DefaultFunc: fallback}
	return resource
}

func textIn(variable string) any {
	if name := os.Getenv(variable); name != "" {
		if text, err := os.ReadFile(name); err == nil {
			return string(text)
		}
	}
	return nil
}

func object() *schema.Resource {
	send := func(method string) func(context.Context, *schema.ResourceData, any) diag.Diagnostics {
		return func(ctx context.Context, d *schema.ResourceData, client any) diag.Diagnostics {
			name := d.Get("name").(string)
			log.Printf("[INFO] legacy %s of %s", method, name)
			if _, _, err := client.(*api.Client).Do(ctx, method, name, d.Get("value").(string)); err != nil {
				return diag.FromErr(err)
			}
			d.SetId(name)
			return nil
		}
	}
	return &schema.Resource{
		Description:   "An object of the store.",
		SchemaVersion: 2,
		Schema: map[string]*schema.Schema{
			"name": {Type: schema.TypeString, Required: true, ForceNew: true},
			// A default on an attribute that is not computed is legal only with legacy_type_system.
			"value": {Type: schema.TypeString, Optional: true, Default: "default"},
			"rule": {Type: schema.TypeSet, Optional: true, MaxItems: 3, Elem: &schema.Resource{
				Schema: map[string]*schema.Schema{
					"port": {Type: schema.TypeInt, Required: true},
					"note": {Type: schema.TypeString, Optional: true, Sensitive: true, Deprecated: "Leave it out."},
				},
			}},
		},
		Timeouts: &schema.ResourceTimeout{Create: schema.DefaultTimeout(time.Hour)},
		Importer: &schema.ResourceImporter{StateContext: schema.ImportStatePassthroughContext},
		CustomizeDiff: func(_ context.Context, d *schema.ResourceDiff, _ any) error {
			if d.GetRawConfig().IsNull() {
				return errors.New("CustomizeDiff was given a destroy plan")
			}
			return nil
		},
		CreateContext: send(http.MethodPut),
		UpdateContext: send(http.MethodPut),
		DeleteContext: send(http.MethodDelete),
		ReadContext: func(ctx context.Context, d *schema.ResourceData, client any) diag.Diagnostics {
			value, found, err := client.(*api.Client).Do(ctx, http.MethodGet, d.Id(), "")
			if err != nil {
				return diag.FromErr(err)
			}
			if !found {
				d.SetId("")
				return nil
			}
			return diag.FromErr(errors.Join(d.Set("name", d.Id()), d.Set("value", value)))
		},
	}
}

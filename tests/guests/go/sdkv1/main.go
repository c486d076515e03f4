// A provider on SDK v1, which serves protobuf's types through go-plugin by itself. Do not upgrade it.
package main

import (
	"fmt"

	"github.com/hashicorp/terraform-plugin-sdk/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/plugin"
	"github.com/hashicorp/terraform-plugin-sdk/terraform"
)

func note() *schema.Resource {
	read := func(data *schema.ResourceData, prefix interface{}) error {
		data.Set("name", data.Id())
		return data.Set("label", fmt.Sprint(prefix, data.Id()))
	}
	positive := func(value interface{}, key string) ([]string, []error) {
		if value.(int) <= 0 {
			return nil, []error{fmt.Errorf("%s must be positive", key)}
		}
		return nil, nil
	}
	rule := map[string]*schema.Schema{"port": {Type: schema.TypeInt, Required: true, ForceNew: true, ValidateFunc: positive}}
	return &schema.Resource{
		Schema: map[string]*schema.Schema{
			"name":  {Type: schema.TypeString, Required: true, ForceNew: true},
			"tags":  {Type: schema.TypeMap, Optional: true},
			"label": {Type: schema.TypeString, Computed: true},
			"rule":  {Type: schema.TypeList, Optional: true, Elem: &schema.Resource{Schema: rule}},
		},
		Create: func(data *schema.ResourceData, prefix interface{}) error {
			data.SetId(data.Get("name").(string))
			return read(data, prefix)
		},
		Read:     read,
		Update:   read,
		Delete:   schema.RemoveFromState,
		Importer: &schema.ResourceImporter{State: schema.ImportStatePassthrough},
	}
}

func main() {
	plugin.Serve(&plugin.ServeOpts{ProviderFunc: func() terraform.ResourceProvider {
		return &schema.Provider{
			Schema:        map[string]*schema.Schema{"prefix": {Type: schema.TypeString, Optional: true, Default: "the "}},
			ResourcesMap:  map[string]*schema.Resource{"fixture_note": note()},
			ConfigureFunc: func(data *schema.ResourceData) (interface{}, error) { return data.Get("prefix"), nil },
		}
	}})
}

package server

import "reflect"

// method returns the ProviderServer method that serves a WIT function.
// The method is invalid if the provider's release of terraform-plugin-go has none.
//
// Each name must be a constant in the call to MethodByName. With a variable
// there, the linker would keep every exported method of the whole program.
func method(s reflect.Value, function string) reflect.Value {
	switch function {
	case "get-provider-schema":
		return either(s.MethodByName("GetProviderSchema"), s.MethodByName("GetSchema"))
	case "get-resource-identity-schemas":
		return s.MethodByName("GetResourceIdentitySchemas")
	case "validate-resource-config":
		return either(s.MethodByName("ValidateResourceConfig"), s.MethodByName("ValidateResourceTypeConfig"))
	case "upgrade-resource-state":
		return s.MethodByName("UpgradeResourceState")
	case "upgrade-resource-identity":
		return s.MethodByName("UpgradeResourceIdentity")
	case "read-resource":
		return s.MethodByName("ReadResource")
	case "plan-resource-change":
		return s.MethodByName("PlanResourceChange")
	case "apply-resource-change":
		return s.MethodByName("ApplyResourceChange")
	case "import-resource-state":
		return s.MethodByName("ImportResourceState")
	case "move-resource-state":
		return s.MethodByName("MoveResourceState")
	case "generate-resource-config":
		return s.MethodByName("GenerateResourceConfig")
	case "validate-data-resource-config":
		return either(s.MethodByName("ValidateDataResourceConfig"), s.MethodByName("ValidateDataSourceConfig"))
	case "read-data-source":
		return s.MethodByName("ReadDataSource")
	case "call-function":
		return s.MethodByName("CallFunction")
	case "validate-ephemeral-resource-config":
		return s.MethodByName("ValidateEphemeralResourceConfig")
	case "open-ephemeral-resource":
		return s.MethodByName("OpenEphemeralResource")
	case "renew-ephemeral-resource":
		return s.MethodByName("RenewEphemeralResource")
	case "close-ephemeral-resource":
		return s.MethodByName("CloseEphemeralResource")
	case "validate-list-resource-config":
		return s.MethodByName("ValidateListResourceConfig")
	case "list-resource":
		return s.MethodByName("ListResource")
	case "validate-action-config":
		return s.MethodByName("ValidateActionConfig")
	case "plan-action":
		return s.MethodByName("PlanAction")
	case "invoke-action":
		return s.MethodByName("InvokeAction")
	case "validate-state-store-config":
		return s.MethodByName("ValidateStateStoreConfig")
	case "configure-state-store":
		return s.MethodByName("ConfigureStateStore")
	case "read-state-bytes":
		return s.MethodByName("ReadStateBytes")
	case "write-state-bytes":
		return s.MethodByName("WriteStateBytes")
	case "lock-state":
		return s.MethodByName("LockState")
	case "unlock-state":
		return s.MethodByName("UnlockState")
	case "get-states":
		return s.MethodByName("GetStates")
	case "delete-state":
		return s.MethodByName("DeleteState")
	case "validate-provider-config":
		return either(s.MethodByName("ValidateProviderConfig"), s.MethodByName("PrepareProviderConfig"))
	case "configure-provider":
		return either(s.MethodByName("ConfigureProvider"), s.MethodByName("Configure"))
	case "stop-provider":
		return either(s.MethodByName("StopProvider"), s.MethodByName("Stop"))
	}
	return reflect.Value{}
}

func either(protocol6, protocol5 reflect.Value) reflect.Value {
	if protocol6.IsValid() {
		return protocol6
	}
	return protocol5
}

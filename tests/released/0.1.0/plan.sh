#!/bin/sh
# Usage: plan.sh CHECKOUT    Needs REST_TOKEN, API and CLI (terraform or tofu), and rest.wasm in this folder.
set -eu
job=$(mktemp -d)
export TFWASM_POLICY="$job/policy.toml" TFWASM_AUDIT="$job/audit.jsonl" TF_IN_AUTOMATION=1 TF_INPUT=0

tfwasm install acme/rest --version 1.0.0 rest.wasm --mirror "$job/mirror"
tfwasm grant acme/rest --secret "REST_TOKEN=$API" --http "$API" --apply-only

tfwasm exec --mirror "$job/mirror" --checkout "$1" -- "$CLI" -chdir="$1" init
tfwasm exec --mirror "$job/mirror" --checkout "$1" -- "$CLI" -chdir="$1" plan -lock=false -out="$job/plan.bin"
echo "The plan and the audit log are in $job"

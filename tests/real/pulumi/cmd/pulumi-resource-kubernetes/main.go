// Command pulumi-resource-kubernetes is a stand-in for Pulumi's Kubernetes provider, for tests only.
//
// It records its kubeconfig as the real one does, but never dials the server in it, since moto makes
// those up. Its ConfigMaps go through kubectl to the cluster of STANDIN_KUBECONFIG.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"statefix/tests/real/pulumi/internal/standin"
)

func kubectl(ctx context.Context, arguments ...string) ([]byte, error) {
	config := os.Getenv("STANDIN_KUBECONFIG")
	if config == "" {
		return nil, errors.New("STANDIN_KUBECONFIG is not set")
	}
	var complaint bytes.Buffer
	command := exec.CommandContext(ctx, "kubectl", append(arguments, "--kubeconfig", config)...)
	command.Stderr = &complaint
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("the cluster is unreachable, or refused: %s", &complaint)
	}
	return output, nil
}

func create(ctx context.Context, name string, state standin.Props) (string, error) {
	output, err := kubectl(ctx, "create", "configmap", name, "-ojson")
	if err != nil {
		return "", err
	}
	var live map[string]any
	if err := json.Unmarshal(output, &live); err != nil {
		return "", err
	}
	for key, value := range resource.NewPropertyMapFromMap(live) {
		state[key] = value
	}
	return name, nil
}

func read(ctx context.Context, id string, _ standin.Props) (bool, error) {
	output, err := kubectl(ctx, "get", "configmap", id, "--ignore-not-found", "-oname")
	return len(output) > 0, err
}

func remove(ctx context.Context, id string, _ standin.Props) error {
	_, err := kubectl(ctx, "delete", "configmap", id, "--ignore-not-found")
	return err
}

func main() {
	standin.Serve(standin.Package{
		Name:     "kubernetes",
		Settings: map[string]standin.Schema{"kubeconfig": standin.String},
		Resources: map[string]standin.Resource{
			"kubernetes:core/v1:ConfigMap": {
				Inputs: map[string]standin.Schema{},
				Create: create,
				Read:   read,
				Delete: remove,
			},
		},
	})
}

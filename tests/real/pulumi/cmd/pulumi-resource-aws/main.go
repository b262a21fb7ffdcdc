// Command pulumi-resource-aws is a stand-in for Pulumi's AWS provider, for tests only.
//
// Instances and EKS clusters live in the moto server at AWS_ENDPOINT_URL. moto's addresses are made up, so
// publicIp is a loopback address derived from the instance id. If STANDIN_HOSTS_URL is set,
// the form fields id and address are posted to its /boot and /halt as instances come and
// go, so that a test can run an sshd for each. DNS records exist only in state.
package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"statefix/tests/real/pulumi/internal/standin"
)

var (
	region = cmp.Or(os.Getenv("AWS_REGION"), "us-east-1")
	client = http.Client{
		Transport:     &http.Transport{}, // ignores proxy settings
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       time.Minute,
	}
)

func post(ctx context.Context, target string, form url.Values) ([]byte, error) {
	const kind = "application/x-www-form-urlencoded"
	return send(ctx, "ec2", http.MethodPost, target, kind, strings.NewReader(form.Encode()))
}

var errNotFound = errors.New("not found")

func send(ctx context.Context, service, method, target, kind string, content io.Reader) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, target, content)
	if err != nil {
		return nil, err
	}
	if err := standin.RequireLoopback(req.URL.Hostname()); err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", kind)
	// moto takes the service and region from the credential scope and checks no signature.
	req.Header.Set("Authorization", fmt.Sprintf(
		"AWS4-HMAC-SHA256 Credential=%s/20200101/%s/%s/aws4_request, SignedHeaders=host, Signature=0",
		cmp.Or(os.Getenv("AWS_ACCESS_KEY_ID"), "testing"), region, service))
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if resp.StatusCode == http.StatusNotFound {
		return nil, fmt.Errorf("%s: %w", target, errNotFound)
	}
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", target, resp.Status, body)
	}
	return body, err
}

func ec2(ctx context.Context, action string, form url.Values, answer any) error {
	form.Set("Action", action)
	form.Set("Version", "2016-11-15")
	body, err := post(ctx, os.Getenv("AWS_ENDPOINT_URL"), form)
	if err != nil {
		return err
	}
	return xml.Unmarshal(body, answer)
}

// address stays clear of 127.0.x.x, where the lab's own servers listen.
func address(id string) string {
	h := sha256.Sum256([]byte(id))
	return fmt.Sprintf("127.%d.%d.%d", 1+h[0]%254, h[1], 1+h[2]%254)
}

func notify(ctx context.Context, event, id string) error {
	base := os.Getenv("STANDIN_HOSTS_URL")
	if base == "" {
		return nil
	}
	_, err := post(ctx, base+"/"+event, url.Values{"id": {id}, "address": {address(id)}})
	return err
}

type reservation struct {
	Owner      string `xml:"ownerId"`
	ID         string `xml:"instancesSet>item>instanceId"`
	State      string `xml:"instancesSet>item>instanceState>name"`
	Zone       string `xml:"instancesSet>item>placement>availabilityZone"`
	PrivateIP  string `xml:"instancesSet>item>privateIpAddress"`
	PrivateDNS string `xml:"instancesSet>item>privateDnsName"`
	Subnet     string `xml:"instancesSet>item>subnetId"`
}

func readInstance(ctx context.Context, id string, state standin.Props) (bool, error) {
	var answer struct {
		Found []reservation `xml:"reservationSet>item"`
	}
	filter := url.Values{"Filter.1.Name": {"instance-id"}, "Filter.1.Value.1": {id}}
	if err := ec2(ctx, "DescribeInstances", filter, &answer); err != nil {
		return false, err
	}
	if len(answer.Found) == 0 || answer.Found[0].State == "terminated" {
		return false, nil
	}
	r := answer.Found[0]
	for key, text := range map[resource.PropertyKey]string{
		"arn":              fmt.Sprintf("arn:aws:ec2:%s:%s:instance/%s", region, r.Owner, id),
		"availabilityZone": r.Zone,
		"id":               id,
		"instanceState":    r.State,
		"privateDns":       r.PrivateDNS,
		"privateIp":        r.PrivateIP,
		"publicDns":        "ec2-" + strings.ReplaceAll(address(id), ".", "-") + ".compute.invalid",
		"publicIp":         address(id),
		"subnetId":         r.Subnet,
	} {
		standin.SetText(state, key, text)
	}
	return true, nil
}

func createInstance(ctx context.Context, _ string, state standin.Props) (string, error) {
	var r reservation
	err := ec2(ctx, "RunInstances", url.Values{
		"ImageId": {standin.Text(state, "ami")}, "InstanceType": {standin.Text(state, "instanceType")},
		"MinCount": {"1"}, "MaxCount": {"1"},
	}, &r)
	if err != nil {
		return "", err
	}
	if _, err := readInstance(ctx, r.ID, state); err != nil {
		return "", err
	}
	return r.ID, notify(ctx, "boot", r.ID)
}

func deleteInstance(ctx context.Context, id string, state standin.Props) error {
	exists, err := readInstance(ctx, id, state)
	if exists {
		err = ec2(ctx, "TerminateInstances", url.Values{"InstanceId.1": {id}}, &struct{}{})
	}
	if err != nil {
		return err
	}
	return notify(ctx, "halt", id)
}

func createRecord(_ context.Context, _ string, state standin.Props) (string, error) {
	name := standin.Text(state, "name")
	id := standin.Text(state, "zoneId") + "_" + name + "_" + standin.Text(state, "type")
	standin.SetText(state, "fqdn", name)
	standin.SetText(state, "id", id)
	return id, nil
}

func main() {
	standin.Serve(standin.Package{
		Name: "aws",
		Resources: map[string]standin.Resource{
			"aws:ec2/instance:Instance": {
				Inputs:   map[string]standin.Schema{"ami": standin.String, "instanceType": standin.String},
				Required: []string{"ami", "instanceType"},
				Replaces: []string{"ami", "instanceType"},
				Computed: []string{
					"arn", "availabilityZone", "id", "instanceState", "privateDns", "privateIp",
					"publicDns", "publicIp", "subnetId",
				},
				Create: createInstance,
				Read:   readInstance,
				Delete: deleteInstance,
			},
			"aws:eks/cluster:Cluster": cluster,
			"aws:route53/record:Record": {
				Inputs: map[string]standin.Schema{
					"zoneId": standin.String, "name": standin.String, "type": standin.String,
					"ttl": standin.Number, "records": standin.Strings,
				},
				Required: []string{"zoneId", "name", "type"},
				Replaces: []string{"zoneId", "name", "type"},
				Computed: []string{"fqdn", "id"},
				Create:   createRecord,
			},
		},
	})
}

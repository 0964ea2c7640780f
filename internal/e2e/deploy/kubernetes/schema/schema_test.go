// Package schema checks the manifests against Kubernetes' own types. It is a module of its own,
// so that the product does not depend on them.
package schema

import (
	"fmt"
	"slices"
	"testing"

	monitoring "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	networking "k8s.io/api/networking/v1"
	policy "k8s.io/api/policy/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

func strictDecoder(t *testing.T) runtime.Decoder {
	scheme := runtime.NewScheme()
	groups := runtime.NewSchemeBuilder(apps.AddToScheme, core.AddToScheme, networking.AddToScheme, policy.AddToScheme, monitoring.AddToScheme)
	if err := groups.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	return serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer()
}

func built(t *testing.T) (objects []runtime.Object) {
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), "../../../../../deploy/kubernetes")
	if err != nil {
		t.Fatal(err)
	}
	decoder := strictDecoder(t)
	for _, resource := range resources.Resources() {
		object, _, err := decoder.Decode([]byte(resource.MustYaml()), nil, nil)
		if err != nil {
			t.Fatalf("%s: %v", resource.CurId(), err)
		}
		objects = append(objects, object)
	}
	return objects
}

func all[T runtime.Object](t *testing.T, objects []runtime.Object) (found []T) {
	for _, object := range objects {
		if one, ok := object.(T); ok {
			found = append(found, one)
		}
	}
	if len(found) == 0 {
		t.Fatalf("no %T", found)
	}
	return found
}

func TestAMisspeltFieldIsCaught(t *testing.T) {
	if _, _, err := strictDecoder(t).Decode([]byte("apiVersion: v1\nkind: Pod\nspec: {hostusers: false}"), nil, nil); !runtime.IsStrictDecodingError(err) {
		t.Errorf("got %v", err)
	}
}

func TestManifestsDecodeAndFitTogether(t *testing.T) {
	objects := built(t)
	set := all[*apps.StatefulSet](t, objects)[0]
	pod := set.Spec.Template
	selects := func(selector meta.LabelSelector, target map[string]string) bool {
		s, err := meta.LabelSelectorAsSelector(&selector)
		return err == nil && !s.Empty() && s.Matches(labels.Set(target))
	}
	for name, selector := range map[string]meta.LabelSelector{
		"StatefulSet":         *set.Spec.Selector,
		"NetworkPolicy":       all[*networking.NetworkPolicy](t, objects)[0].Spec.PodSelector,
		"PodDisruptionBudget": *all[*policy.PodDisruptionBudget](t, objects)[0].Spec.Selector,
	} {
		if !selects(selector, pod.Labels) {
			t.Errorf("the %s does not select the pods", name)
		}
	}
	exists := map[string]bool{}
	for _, port := range pod.Spec.Containers[0].Ports {
		exists["port "+port.Name] = true
	}
	for _, configMap := range all[*core.ConfigMap](t, objects) {
		exists["ConfigMap "+configMap.Name] = true
	}
	monitor := all[*monitoring.ServiceMonitor](t, objects)[0].Spec
	wanted := []string{"headless Service " + set.Spec.ServiceName, "job sallyport on port " + monitor.Endpoints[0].Port}
	for _, service := range all[*core.Service](t, objects) {
		if !selects(meta.LabelSelector{MatchLabels: service.Spec.Selector}, pod.Labels) {
			t.Errorf("Service %s does not select the pods", service.Name)
		}
		headless := service.Spec.ClusterIP == core.ClusterIPNone
		if !headless && service.Spec.SessionAffinity != core.ServiceAffinityClientIP {
			t.Errorf("Service %s would spread one run over several pods", service.Name)
		}
		exists["headless Service "+service.Name] = headless
		for _, port := range service.Spec.Ports {
			wanted = append(wanted, "port "+port.TargetPort.String())
			if selects(monitor.Selector, service.Labels) {
				exists["job "+service.Labels[monitor.JobLabel]+" on port "+port.Name] = true
			}
		}
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.ConfigMap != nil {
			wanted = append(wanted, "ConfigMap "+volume.ConfigMap.Name)
		}
	}
	for _, name := range wanted {
		if !exists[name] {
			t.Errorf("there is no %s", name)
		}
	}
}

func TestOnlyTheHubReachesEveryPodsConsole(t *testing.T) {
	objects := built(t)
	set, hub := all[*apps.StatefulSet](t, objects)[0], all[*apps.Deployment](t, objects)[0].Spec.Template
	pod := set.Spec.Template
	matches := func(selector *meta.LabelSelector, target map[string]string) bool {
		s, err := meta.LabelSelectorAsSelector(selector)
		return err == nil && s.Matches(labels.Set(target))
	}
	ports := pod.Spec.Containers[0].Ports
	console := ports[slices.IndexFunc(ports, func(p core.ContainerPort) bool { return p.Name == "console" })]
	opens := func(ports []networking.NetworkPolicyPort) bool {
		return len(ports) == 0 || slices.ContainsFunc(ports, func(p networking.NetworkPolicyPort) bool {
			return p.Port.String() == console.Name || p.Port.IntVal == console.ContainerPort
		})
	}
	only := func(peers []networking.NetworkPolicyPeer, wanted, other map[string]string) bool {
		return len(peers) == 1 && peers[0].NamespaceSelector == nil && matches(peers[0].PodSelector, wanted) && !matches(peers[0].PodSelector, other)
	}
	var in, out, found bool
	for _, fence := range all[*networking.NetworkPolicy](t, objects) {
		for _, rule := range fence.Spec.Ingress {
			if matches(&fence.Spec.PodSelector, pod.Labels) && opens(rule.Ports) {
				if in = true; !only(rule.From, hub.Labels, pod.Labels) {
					t.Errorf("the consoles are open to %v", rule.From)
				}
			}
		}
		for _, rule := range fence.Spec.Egress {
			out = out || matches(&fence.Spec.PodSelector, hub.Labels) && opens(rule.Ports) && only(rule.To, pod.Labels, hub.Labels)
		}
	}
	for _, service := range all[*core.Service](t, objects) {
		if matches(&meta.LabelSelector{MatchLabels: service.Spec.Selector}, hub.Labels) {
			t.Errorf("Service %s takes the hub for a server", service.Name)
		}
		flag := fmt.Sprintf("--service=https://%s.%s.svc:%d", service.Name, service.Namespace, console.ContainerPort)
		// Without the pods that are not ready, the questions of one that drains could not be answered.
		found = found || slices.Contains(hub.Spec.Containers[0].Args, flag) && service.Spec.ClusterIP == core.ClusterIPNone && service.Spec.PublishNotReadyAddresses
	}
	if !in || !out || !found {
		t.Errorf("the pods admit the hub: %v; it may reach them: %v; it finds them all: %v", in, out, found)
	}
	if claim := all[*core.PersistentVolumeClaim](t, objects)[0].Name; !slices.ContainsFunc(hub.Spec.Volumes, func(v core.Volume) bool {
		return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim
	}) {
		t.Errorf("the hub does not keep its tokens in %s", claim)
	}
}

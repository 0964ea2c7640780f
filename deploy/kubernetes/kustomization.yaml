# See docs/deploy.md. The Secrets sallyport-token, sallyport-tls and sallyport-hub are yours to make.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: sallyport
resources:
  - namespace.yaml
  - statefulset.yaml
  - services.yaml
  - hub.yaml
  - networkpolicy.yaml
  - disruptionbudget.yaml
  - servicemonitor.yaml # needs the Prometheus Operator
images:
  - name: sallyport # set newName to where you pushed it
    newTag: latest
configMapGenerator:
  - name: sallyport-policies
    files:
      - policies/example.yaml
  - name: sallyport-deny
    files:
      - deny-hosts
generatorOptions:
  # With a fixed name, a change is reloaded in place and restarts no pod.
  disableNameSuffixHash: true

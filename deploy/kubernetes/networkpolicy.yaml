# A second fence behind the gates. It knows addresses, not hosts, so it does not replace a policy.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sallyport
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: sallyport}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {sallyport-client: "true"}
      ports:
        - {protocol: TCP, port: cdp}
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
      ports:
        - {protocol: TCP, port: metrics}
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: sallyport-hub}
      ports:
        - {protocol: TCP, port: console}
  egress:
    # DNS. A cache on the node is in no namespace, so it goes by its address. If it answers on the
    # kube-dns Service's address, as in kube-proxy's iptables mode, add that here and for the hub.
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kube-system}
        - ipBlock: {cidr: 169.254.20.10/32} # NodeLocal DNSCache
        - ipBlock: {cidr: 169.254.169.254/32} # GKE's Cloud DNS. It is the metadata server: add no port.
      ports:
        - {protocol: UDP, port: 53}
        - {protocol: TCP, port: 53}
    # Public addresses. Add a rule for each private site or upstream proxy that a policy names.
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            # 168.63.129.16 is Azure's host agent.
            except: [10.0.0.0/8, 100.64.0.0/10, 168.63.129.16/32, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
        - ipBlock:
            cidr: 2000::/3
      ports:
        - {protocol: TCP, port: 443}
        - {protocol: TCP, port: 80}
---
# The hub reaches only DNS and the pods' consoles. Add an ingress rule for a sign-on proxy.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sallyport-hub
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: sallyport-hub}
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kube-system}
        - ipBlock: {cidr: 169.254.20.10/32}
        - ipBlock: {cidr: 169.254.169.254/32}
      ports:
        - {protocol: UDP, port: 53}
        - {protocol: TCP, port: 53}
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: sallyport}
      ports:
        - {protocol: TCP, port: 9224}

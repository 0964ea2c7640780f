apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: # Only the test's own namespace reaches this node.
  anonymous: {enabled: true}
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}
cgroupDriver: systemd
clusterDNS: [10.96.0.10]
clusterDomain: cluster.local
resolvConf: ""
runtimeRequestTimeout: 10m
syncFrequency: 20s # how soon a pod sees a changed ConfigMap

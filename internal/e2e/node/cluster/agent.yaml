# An agent's pod, with the security settings that `run --connect` needs.
apiVersion: v1
kind: Pod
metadata: {name: agent, namespace: agents}
spec:
  hostUsers: false
  automountServiceAccountToken: false
  securityContext: {runAsNonRoot: true, fsGroup: 10001}
  containers:
    - name: agent
      image: localhost/sallyport:test
      command: [sleep, infinity]
      workingDir: /tmp
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
        seccompProfile: {type: Unconfined}
        appArmorProfile: {type: Unconfined}
        procMount: Unmasked
      volumeMounts: [{name: service, mountPath: /etc/agent, readOnly: true}]
  volumes: [{name: service, secret: {secretName: service, defaultMode: 0440}}]

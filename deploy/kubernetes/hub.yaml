# One console for all pods. It listens on its loopback: reach it with kubectl port-forward.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sallyport-hub
spec:
  replicas: 1 # Its sessions are in memory. No run depends on it.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: sallyport-hub}
  template:
    metadata:
      labels: {app.kubernetes.io/name: sallyport-hub}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault} # It starts no browser.
      containers:
        - name: hub
          image: sallyport
          args:
            - hub
            - --service=https://sallyport-pods.sallyport.svc:9224
            - --secret-file=/etc/sallyport/hub/secret
            - --ca-file=/etc/sallyport/hub/ca.crt
            - --log-format=json
          env:
            - {name: SALLYPORT_STATE_DIR, value: /var/lib/sallyport/state}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: hub, mountPath: /etc/sallyport/hub, readOnly: true}
            - {name: tokens, mountPath: /var/lib/sallyport}
      volumes:
        - name: hub
          secret: {secretName: sallyport-hub, defaultMode: 0440}
        - name: tokens
          persistentVolumeClaim: {claimName: sallyport-hub}
---
# The digests of people's tokens.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: sallyport-hub
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}

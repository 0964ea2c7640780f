# A StatefulSet, because each pod needs a name that clients can reach and a volume for its own records.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: sallyport
spec:
  replicas: 2
  serviceName: sallyport-pods
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: sallyport}
  template:
    metadata:
      labels: {app.kubernetes.io/name: sallyport}
    spec:
      hostUsers: false # procMount: Unmasked is refused without it
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 330 # --drain, and time to close the records
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Otherwise every start would open the private files on the volume to the group.
        fsGroupChangePolicy: OnRootMismatch
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: sallyport}
      containers:
        - name: sallyport
          image: sallyport
          args:
            - serve
            - --policy=/etc/sallyport/policies
            - --deny-list=/etc/sallyport/deny/deny-hosts
            - --listen=:9222
            - --metrics=:9223
            - --console=:9224
            - --hub-secret-file=/etc/sallyport/hub/secret
            - --token-file=/etc/sallyport/token/token
            - --tls-cert=/etc/sallyport/tls/tls.crt
            - --tls-key=/etc/sallyport/tls/tls.key
            - --max-runs=4
            - --drain=5m
            - --log-format=json
            - --audit-stdout
            - --keep-for=720h
            - --keep-size=8GiB
          env:
            # In the environment, so that commands under `kubectl exec` find it too.
            - {name: SALLYPORT_STATE_DIR, value: /var/lib/sallyport/state}
          ports:
            - {name: cdp, containerPort: 9222}
            - {name: metrics, containerPort: 9223}
            - {name: console, containerPort: 9224}
          startupProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 3
            failureThreshold: 2
          livenessProbe: # Patient, since a restart ends every run of the pod.
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources: # 2 GiB for each of --max-runs, and 1 GiB for the gates
            requests: {cpu: "2", memory: 9Gi}
            limits: {cpu: "4", memory: 9Gi}
          securityContext:
            privileged: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: Unconfined} # RuntimeDefault forbids new namespaces
            appArmorProfile: {type: Unconfined} # RuntimeDefault forbids mounts
            procMount: Unmasked # the kernel refuses a new /proc while parts of the old one are covered
          volumeMounts: # No subPath: such a mount is never updated.
            - {name: policies, mountPath: /etc/sallyport/policies, readOnly: true}
            - {name: deny, mountPath: /etc/sallyport/deny, readOnly: true}
            - {name: token, mountPath: /etc/sallyport/token, readOnly: true}
            - {name: tls, mountPath: /etc/sallyport/tls, readOnly: true}
            - {name: hub, mountPath: /etc/sallyport/hub, readOnly: true}
            - {name: records, mountPath: /var/lib/sallyport}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: policies
          configMap: {name: sallyport-policies}
        - name: deny
          configMap: {name: sallyport-deny}
        - name: token
          secret: {secretName: sallyport-token, defaultMode: 0440}
        - name: tls
          secret: {secretName: sallyport-tls, defaultMode: 0440}
        - name: hub
          secret: {secretName: sallyport-hub, defaultMode: 0440}
        - name: tmp
          emptyDir: {sizeLimit: 4Gi}
  volumeClaimTemplates:
    - metadata:
        name: records
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}

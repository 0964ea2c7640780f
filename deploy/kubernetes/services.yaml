# One address for all pods. Only the pod that offered a run knows it, so a client must stay with its pod.
apiVersion: v1
kind: Service
metadata:
  name: sallyport
spec:
  selector: {app.kubernetes.io/name: sallyport}
  sessionAffinity: ClientIP
  sessionAffinityConfig:
    clientIP: {timeoutSeconds: 86400}
  ports:
    - {name: cdp, port: 9222, targetPort: cdp}
---
# A name for each pod, such as sallyport-0.sallyport-pods.sallyport.svc. It lasts while the pod drains,
# so the hub, which finds the pods here, can still answer its questions.
apiVersion: v1
kind: Service
metadata:
  name: sallyport-pods
  labels: {app.kubernetes.io/name: sallyport}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: sallyport}
  ports:
    - {name: cdp, port: 9222, targetPort: cdp}
    - {name: metrics, port: 9223, targetPort: metrics}
    - {name: console, port: 9224, targetPort: console}

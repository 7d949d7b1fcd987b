# Lets kubevitals restart a kubebuilder operator, and only when that helps. See docs/restarts.md.
# kubectl -n NAMESPACE patch deployment NAME --patch-file sidecar-patch.yaml
spec:
  template:
    spec:
      containers:
        - name: manager
          livenessProbe:
            httpGet: {path: /, port: 8079}
            initialDelaySeconds: 15
            periodSeconds: 5
            failureThreshold: 3
        - name: kubevitals
          image: kubevitals:0.1.0
          args:
            - sidecar
            - --url=http://kubevitals.kubevitals:8000
            - --cluster=in-cluster
            - --host=$(POD_IP)
            - --also=http://localhost:8081/healthz
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
          resources:
            requests: {cpu: 5m, memory: 32Mi}
            limits: {memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}

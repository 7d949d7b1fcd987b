{{- range $part := list "web" "worker" }}
{{- $values := get $.Values $part }}
{{- $labels := include "kubevitals.labels" (dict "root" $ "part" $part) }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $.Release.Name }}-{{ $part }}
  namespace: {{ $.Release.Namespace }}
  annotations: {kubevitals.io/monitor: "false"}
spec:
  replicas: {{ $values.replicas }}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations: {checksum/config: {{ include "kubevitals.config" $ | sha256sum | quote }}}
    spec:
      {{- include "kubevitals.placement" $ | nindent 6 }}
      serviceAccountName: {{ $.Release.Name }}
      automountServiceAccountToken: {{ eq $part "worker" }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- $labels | nindent 14 }}
      containers:
        - name: {{ $part }}
          image: {{ required "set image.repository to where you pushed the image" $.Values.image.repository }}:{{ $.Values.image.tag | default $.Chart.AppVersion }}
          {{- if eq $part "web" }}
          args: [web, --host=0.0.0.0]
          ports: [{name: http, containerPort: 8000}]
          startupProbe: {httpGet: {path: /livez, port: 8000}, periodSeconds: 2, failureThreshold: 150}
          livenessProbe: {httpGet: {path: /livez, port: 8000}}
          readinessProbe: {httpGet: {path: /readyz, port: 8000}}
          {{- else }}
          args: [worker, --capacity={{ $values.capacity }}]
          livenessProbe: {exec: {command: [kubevitals, worker, --check-alive]}, initialDelaySeconds: 30, periodSeconds: 30, timeoutSeconds: 10}
          {{- end }}
          env:
            - {name: KUBEVITALS_CONFIG, value: /etc/kubevitals/config.yaml}
            {{- if $.Values.kubeconfigSecret }}
            - {name: KUBECONFIG, value: /etc/kubeconfig/kubeconfig}
            {{- end }}
          envFrom:
            - secretRef: {name: {{ $.Release.Name }}-generated}
            - secretRef: {name: {{ required "set existingSecret to a Secret that holds DATABASE_URL" $.Values.existingSecret }}}
          resources: {{ toJson $values.resources }}
          securityContext: {{ include "kubevitals.confined" $ }}
          volumeMounts:
            - {name: config, mountPath: /etc/kubevitals}
            - {name: scratch, mountPath: /data, subPath: data}
            - {name: scratch, mountPath: /tmp, subPath: tmp}
            {{- if $.Values.kubeconfigSecret }}
            - {name: kubeconfig, mountPath: /etc/kubeconfig}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ $.Release.Name }}}}
        - {name: scratch, emptyDir: {}}
        {{- with $.Values.kubeconfigSecret }}
        - {name: kubeconfig, secret: {secretName: {{ . }}}}
        {{- end }}
---
{{- end }}
apiVersion: v1
kind: Service
metadata: {name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}
spec:
  selector: {{- include "kubevitals.labels" (dict "root" . "part" "web") | nindent 4 }}
  ports: [{name: http, port: 8000}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: {{ .Release.Name }}-web, namespace: {{ .Release.Namespace }}}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "kubevitals.labels" (dict "root" . "part" "web") | nindent 6 }}

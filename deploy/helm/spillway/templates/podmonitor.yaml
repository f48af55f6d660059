{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "spillway.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "spillway.labels" . | nindent 4 }}
    {{- with .Values.podMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "spillway.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.podMonitor.interval }}
      honorLabels: true
      relabelings:
        # honorLabels alone would put the node's own programs in the agent's pod.
        - action: labeldrop
          regex: namespace|pod|container
        - targetLabel: job
          replacement: spillway
        # A node keeps its series when its agent's pod is replaced.
        - targetLabel: instance
          sourceLabels: [__meta_kubernetes_pod_node_name]
        {{- range $key, $value := include "spillway.tags" . | fromJson }}
        - targetLabel: agent_tag_{{ $key }}
          replacement: {{ replace "$" "$$" $value | quote }}
        {{- end }}
{{- end }}

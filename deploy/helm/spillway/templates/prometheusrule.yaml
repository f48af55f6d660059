{{- if .Values.prometheusRule.enabled }}
{{- $groups := (.Files.Get "rules/alerts.yaml" | fromYaml).groups }}
{{- if .Values.prometheusRule.sysdigNames }}
{{- $groups = concat $groups (.Files.Get "rules/sysdig.yaml" | fromYaml).groups }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "spillway.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "spillway.labels" . | nindent 4 }}
    {{- with .Values.prometheusRule.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}

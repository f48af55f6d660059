apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "spillway.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "spillway.labels" . | nindent 4 }}
data:
  {{ include "spillway.configFile" . }}: |
    {{- include "spillway.config" . | nindent 4 }}

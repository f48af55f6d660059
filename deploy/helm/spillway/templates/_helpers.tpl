{{- define "spillway.name" -}}
{{- $name := contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) -}}
{{- $name | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "spillway.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "spillway.labels" -}}
{{ include "spillway.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "spillway.configFile" -}}
{{- empty .Values.dragent | ternary "spillway.yaml" "dragent.yaml" -}}
{{- end }}

{{/* The access key is a secret, and the agent has no use for it. */}}
{{- define "spillway.config" -}}
{{- mergeOverwrite (omit (deepCopy .Values.dragent) "customerid") .Values.config | toYaml -}}
{{- end }}

{{/* A digest of the settings that a reload does not apply. */}}
{{- define "spillway.restartChecksum" -}}
{{- omit (include "spillway.config" . | fromYaml) "set_point" "policy" "priorities" "log" "log.level" | toYaml | sha256sum -}}
{{- end }}

{{/* dragent.tags as a JSON map. A repeated key's values are joined, as in spillway_host_info. */}}
{{- define "spillway.tags" -}}
{{- $tags := dict }}
{{- range splitList "," (.Values.dragent.tags | default "") }}
{{- $tag := splitn ":" 2 . }}
{{- if $tag._1 }}
{{- $key := regexReplaceAll "[^A-Za-z0-9]" (trim $tag._0) "_" }}
{{- $_ := set $tags $key (list (get $tags $key) (trim $tag._1) | compact | join ",") }}
{{- end }}
{{- end }}
{{- toJson $tags }}
{{- end }}

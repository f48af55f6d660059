apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "spillway.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "spillway.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "spillway.selector" . | nindent 6 }}
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        {{- include "spillway.labels" . | nindent 8 }}
      annotations:
        checksum/config: {{ include "spillway.restartChecksum" . | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      hostPID: true
      automountServiceAccountToken: false
      # A Service called spillway would otherwise set SPILLWAY_* variables.
      enableServiceLinks: false
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ . }}
      {{- end }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      containers:
        - name: spillway
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - run
            - --host
            - --host-root=/host
            - --config=/etc/spillway/{{ include "spillway.configFile" . }}
            - --listen={{ .Values.ipv6 | ternary "[$(POD_IP)]" "$(POD_IP)" }}:{{ .Values.port }}
          env:
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
            - name: SPILLWAY_HOSTNAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          ports:
            - name: metrics
              containerPort: {{ .Values.port }}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 90
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            # A directory, because the kubelet never updates a subPath mount.
            - name: config
              mountPath: /etc/spillway
              readOnly: true
            - name: api
              mountPath: /run/spillway
            - name: proc
              mountPath: /host/proc
              readOnly: true
            {{- range $index, $path := .Values.runtimeDirectories }}
            - name: runtime-{{ $index }}
              mountPath: /host{{ $path }}
              readOnly: true
              # Without this, the pod would keep ended containers' filesystems mounted.
              mountPropagation: HostToContainer
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "spillway.name" . }}
        - name: api
          emptyDir: {}
        - name: proc
          hostPath: {path: /proc, type: Directory}
        {{- range $index, $path := .Values.runtimeDirectories }}
        - name: runtime-{{ $index }}
          hostPath: {path: {{ $path | quote }}, type: DirectoryOrCreate}
        {{- end }}

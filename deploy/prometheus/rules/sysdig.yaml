# Written by deploy/prometheus/sysdig_rules.py, which explains the method.
groups:
  - name: spillway-sysdig-names
    # The deltas are per evaluation, so this must stay 10s.
    interval: 10s
    rules:
      - record: spillway:host:labels
        expr: |
          group by (job, instance, host_hostname, kube_cluster_name) (
            label_replace(
              label_replace(
                spillway_host_info,
                "host_hostname", "$1", "hostname", "(.*)"),
              "kube_cluster_name", "$1", "cluster", "(.*)")
          )
      - record: spillway:container:labels
        expr: |
          (
            group by (job, instance, container_id, container_name, container_image, kube_namespace_name, kube_pod_name) (
              label_replace(
                label_replace(
                  label_replace(
                    label_replace(
                      spillway_container_info,
                      "container_name", "$1", "name", "(.*)"),
                    "container_image", "$1", "image", "(.*)"),
                  "kube_namespace_name", "$1", "namespace", "(.*)"),
                "kube_pod_name", "$1", "pod", "(.*)")
            )
            or on (job, instance, container_id) group by (job, instance, container_id) (spillway_calls_total or spillway_program_processes)
          )
          * on (job, instance) group_left (host_hostname, kube_cluster_name) spillway:host:labels
      - record: spillway:host_io_errors:ramp
        expr: |
          spillway_host_io_errors_total{kind="file"} - clamp_min(
            idelta(spillway_host_io_errors_total{kind="file"}[5m])
            - irate(spillway_host_io_errors_total{kind="file"}[5m])
              * (time() - timestamp(spillway_host_io_errors_total{kind="file"})),
            0)
          or spillway_host_io_errors_total{kind="file"}
      - record: spillway:io_errors:ramp
        expr: |
          spillway_io_errors_total{kind="file"} - clamp_min(
            idelta(spillway_io_errors_total{kind="file"}[5m])
            - irate(spillway_io_errors_total{kind="file"}[5m])
              * (time() - timestamp(spillway_io_errors_total{kind="file"})),
            0)
          or spillway_io_errors_total{kind="file"}
      - record: spillway:host_io_bytes:ramp
        expr: |
          spillway_host_io_bytes_total{kind=~"file|net"} - clamp_min(
            idelta(spillway_host_io_bytes_total{kind=~"file|net"}[5m])
            - irate(spillway_host_io_bytes_total{kind=~"file|net"}[5m])
              * (time() - timestamp(spillway_host_io_bytes_total{kind=~"file|net"})),
            0)
          or spillway_host_io_bytes_total{kind=~"file|net"}
      - record: spillway:host_opens:ramp
        expr: |
          spillway_host_opens_total - clamp_min(
            idelta(spillway_host_opens_total[5m])
            - irate(spillway_host_opens_total[5m])
              * (time() - timestamp(spillway_host_opens_total)),
            0)
          or spillway_host_opens_total
      - record: spillway:host_open_errors:ramp
        expr: |
          spillway_host_open_errors_total - clamp_min(
            idelta(spillway_host_open_errors_total[5m])
            - irate(spillway_host_open_errors_total[5m])
              * (time() - timestamp(spillway_host_open_errors_total)),
            0)
          or spillway_host_open_errors_total
      - record: sysdig_host_file_in_bytes
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            (idelta(spillway:host_io_bytes:ramp{kind="file",direction="read"}[5m]) >= 0
              and spillway:host_io_bytes:ramp{kind="file",direction="read"})
            or (spillway:host_io_bytes:ramp{kind="file",direction="read"}
              and idelta(spillway:host_io_bytes:ramp{kind="file",direction="read"}[5m]))
          )
          * on (job, instance) group_left (host_hostname, kube_cluster_name) spillway:host:labels
      - record: sysdig_host_file_out_bytes
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            (idelta(spillway:host_io_bytes:ramp{kind="file",direction="write"}[5m]) >= 0
              and spillway:host_io_bytes:ramp{kind="file",direction="write"})
            or (spillway:host_io_bytes:ramp{kind="file",direction="write"}
              and idelta(spillway:host_io_bytes:ramp{kind="file",direction="write"}[5m]))
          )
          * on (job, instance) group_left (host_hostname, kube_cluster_name) spillway:host:labels
      - record: sysdig_host_file_total_bytes
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            (idelta(spillway:host_io_bytes:ramp{kind="file"}[5m]) >= 0
              and spillway:host_io_bytes:ramp{kind="file"})
            or (spillway:host_io_bytes:ramp{kind="file"}
              and idelta(spillway:host_io_bytes:ramp{kind="file"}[5m]))
          )
          * on (job, instance) group_left (host_hostname, kube_cluster_name) spillway:host:labels
      - record: sysdig_host_net_in_bytes
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            (idelta(spillway:host_io_bytes:ramp{kind="net",direction="read"}[5m]) >= 0
              and spillway:host_io_bytes:ramp{kind="net",direction="read"})
            or (spillway:host_io_bytes:ramp{kind="net",direction="read"}
              and idelta(spillway:host_io_bytes:ramp{kind="net",direction="read"}[5m]))
          )
          * on (job, instance) group_left (host_hostname, kube_cluster_name) spillway:host:labels
      - record: sysdig_host_net_out_bytes
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            (idelta(spillway:host_io_bytes:ramp{kind="net",direction="write"}[5m]) >= 0
              and spillway:host_io_bytes:ramp{kind="net",direction="write"})
            or (spillway:host_io_bytes:ramp{kind="net",direction="write"}
              and idelta(spillway:host_io_bytes:ramp{kind="net",direction="write"}[5m]))
          )
          * on (job, instance) group_left (host_hostname, kube_cluster_name) spillway:host:labels
      - record: sysdig_host_net_total_bytes
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            (idelta(spillway:host_io_bytes:ramp{kind="net"}[5m]) >= 0
              and spillway:host_io_bytes:ramp{kind="net"})
            or (spillway:host_io_bytes:ramp{kind="net"}
              and idelta(spillway:host_io_bytes:ramp{kind="net"}[5m]))
          )
          * on (job, instance) group_left (host_hostname, kube_cluster_name) spillway:host:labels
      - record: sysdig_host_file_open_count
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            (idelta(spillway:host_opens:ramp[5m]) >= 0
              and spillway:host_opens:ramp)
            or (spillway:host_opens:ramp
              and idelta(spillway:host_opens:ramp[5m]))
          )
          * on (job, instance) group_left (host_hostname, kube_cluster_name) spillway:host:labels
      - record: sysdig_host_file_error_total_count
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            (idelta(spillway:host_io_errors:ramp[5m]) >= 0
              and spillway:host_io_errors:ramp)
            or (spillway:host_io_errors:ramp
              and idelta(spillway:host_io_errors:ramp[5m]))
            or (idelta(spillway:host_open_errors:ramp[5m]) >= 0
              and spillway:host_open_errors:ramp)
            or (spillway:host_open_errors:ramp
              and idelta(spillway:host_open_errors:ramp[5m]))
          )
          * on (job, instance) group_left (host_hostname, kube_cluster_name) spillway:host:labels
      - record: sysdig_host_cpu_cores_used
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            (rate(spillway_host_cpu_seconds_total[30s])
              or irate(spillway_host_cpu_seconds_total[5m]))
            and spillway_host_cpu_seconds_total
          )
          * on (job, instance) group_left (host_hostname, kube_cluster_name) spillway:host:labels
      - record: sysdig_host_memory_used_bytes
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            spillway_host_resident_memory_bytes
          )
          * on (job, instance) group_left (host_hostname, kube_cluster_name) spillway:host:labels
      - record: sysdig_host_proc_count
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            spillway_host_processes
          )
          * on (job, instance) group_left (host_hostname, kube_cluster_name) spillway:host:labels
      - record: sysdig_host_thread_count
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            spillway_host_threads
          )
          * on (job, instance) group_left (host_hostname, kube_cluster_name) spillway:host:labels
      - record: sysdig_host_cpu_used_percent
        expr: |
          100 * sysdig_host_cpu_cores_used / on (job, instance) group_left () spillway_host_cpus
      - record: spillway:container_io_bytes:ramp
        expr: |
          spillway_container_io_bytes_total{kind=~"file|net"} - clamp_min(
            idelta(spillway_container_io_bytes_total{kind=~"file|net"}[5m])
            - irate(spillway_container_io_bytes_total{kind=~"file|net"}[5m])
              * (time() - timestamp(spillway_container_io_bytes_total{kind=~"file|net"})),
            0)
          or spillway_container_io_bytes_total{kind=~"file|net"}
      - record: spillway:container_opens:ramp
        expr: |
          spillway_container_opens_total - clamp_min(
            idelta(spillway_container_opens_total[5m])
            - irate(spillway_container_opens_total[5m])
              * (time() - timestamp(spillway_container_opens_total)),
            0)
          or spillway_container_opens_total
      - record: spillway:container_open_errors:ramp
        expr: |
          spillway_container_open_errors_total - clamp_min(
            idelta(spillway_container_open_errors_total[5m])
            - irate(spillway_container_open_errors_total[5m])
              * (time() - timestamp(spillway_container_open_errors_total)),
            0)
          or spillway_container_open_errors_total
      - record: sysdig_container_file_in_bytes
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            (idelta(spillway:container_io_bytes:ramp{kind="file",direction="read"}[5m]) >= 0
              and spillway:container_io_bytes:ramp{kind="file",direction="read"})
            or (spillway:container_io_bytes:ramp{kind="file",direction="read"}
              and idelta(spillway:container_io_bytes:ramp{kind="file",direction="read"}[5m]))
          )
          * on (job, instance, container_id)
            group_left (host_hostname, kube_cluster_name, container_name, container_image, kube_namespace_name, kube_pod_name)
            spillway:container:labels
      - record: sysdig_container_file_out_bytes
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            (idelta(spillway:container_io_bytes:ramp{kind="file",direction="write"}[5m]) >= 0
              and spillway:container_io_bytes:ramp{kind="file",direction="write"})
            or (spillway:container_io_bytes:ramp{kind="file",direction="write"}
              and idelta(spillway:container_io_bytes:ramp{kind="file",direction="write"}[5m]))
          )
          * on (job, instance, container_id)
            group_left (host_hostname, kube_cluster_name, container_name, container_image, kube_namespace_name, kube_pod_name)
            spillway:container:labels
      - record: sysdig_container_file_total_bytes
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            (idelta(spillway:container_io_bytes:ramp{kind="file"}[5m]) >= 0
              and spillway:container_io_bytes:ramp{kind="file"})
            or (spillway:container_io_bytes:ramp{kind="file"}
              and idelta(spillway:container_io_bytes:ramp{kind="file"}[5m]))
          )
          * on (job, instance, container_id)
            group_left (host_hostname, kube_cluster_name, container_name, container_image, kube_namespace_name, kube_pod_name)
            spillway:container:labels
      - record: sysdig_container_net_in_bytes
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            (idelta(spillway:container_io_bytes:ramp{kind="net",direction="read"}[5m]) >= 0
              and spillway:container_io_bytes:ramp{kind="net",direction="read"})
            or (spillway:container_io_bytes:ramp{kind="net",direction="read"}
              and idelta(spillway:container_io_bytes:ramp{kind="net",direction="read"}[5m]))
          )
          * on (job, instance, container_id)
            group_left (host_hostname, kube_cluster_name, container_name, container_image, kube_namespace_name, kube_pod_name)
            spillway:container:labels
      - record: sysdig_container_net_out_bytes
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            (idelta(spillway:container_io_bytes:ramp{kind="net",direction="write"}[5m]) >= 0
              and spillway:container_io_bytes:ramp{kind="net",direction="write"})
            or (spillway:container_io_bytes:ramp{kind="net",direction="write"}
              and idelta(spillway:container_io_bytes:ramp{kind="net",direction="write"}[5m]))
          )
          * on (job, instance, container_id)
            group_left (host_hostname, kube_cluster_name, container_name, container_image, kube_namespace_name, kube_pod_name)
            spillway:container:labels
      - record: sysdig_container_net_total_bytes
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            (idelta(spillway:container_io_bytes:ramp{kind="net"}[5m]) >= 0
              and spillway:container_io_bytes:ramp{kind="net"})
            or (spillway:container_io_bytes:ramp{kind="net"}
              and idelta(spillway:container_io_bytes:ramp{kind="net"}[5m]))
          )
          * on (job, instance, container_id)
            group_left (host_hostname, kube_cluster_name, container_name, container_image, kube_namespace_name, kube_pod_name)
            spillway:container:labels
      - record: sysdig_container_file_open_count
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            (idelta(spillway:container_opens:ramp[5m]) >= 0
              and spillway:container_opens:ramp)
            or (spillway:container_opens:ramp
              and idelta(spillway:container_opens:ramp[5m]))
          )
          * on (job, instance, container_id)
            group_left (host_hostname, kube_cluster_name, container_name, container_image, kube_namespace_name, kube_pod_name)
            spillway:container:labels
      - record: sysdig_container_file_error_total_count
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            (idelta(spillway:io_errors:ramp{container_id!=""}[5m]) >= 0
              and spillway:io_errors:ramp{container_id!=""})
            or (spillway:io_errors:ramp{container_id!=""}
              and idelta(spillway:io_errors:ramp{container_id!=""}[5m]))
            or (idelta(spillway:container_open_errors:ramp[5m]) >= 0
              and spillway:container_open_errors:ramp)
            or (spillway:container_open_errors:ramp
              and idelta(spillway:container_open_errors:ramp[5m]))
          )
          * on (job, instance, container_id)
            group_left (host_hostname, kube_cluster_name, container_name, container_image, kube_namespace_name, kube_pod_name)
            spillway:container:labels
      - record: sysdig_container_cpu_cores_used
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            (rate(spillway_container_cpu_seconds_total[30s])
              or irate(spillway_container_cpu_seconds_total[5m]))
            and spillway_container_cpu_seconds_total
          )
          * on (job, instance, container_id)
            group_left (host_hostname, kube_cluster_name, container_name, container_image, kube_namespace_name, kube_pod_name)
            spillway:container:labels
      - record: sysdig_container_memory_used_bytes
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            spillway_container_resident_memory_bytes
          )
          * on (job, instance, container_id)
            group_left (host_hostname, kube_cluster_name, container_name, container_image, kube_namespace_name, kube_pod_name)
            spillway:container:labels
      - record: sysdig_container_proc_count
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            spillway_container_processes
          )
          * on (job, instance, container_id)
            group_left (host_hostname, kube_cluster_name, container_name, container_image, kube_namespace_name, kube_pod_name)
            spillway:container:labels
      - record: sysdig_container_thread_count
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            spillway_container_threads
          )
          * on (job, instance, container_id)
            group_left (host_hostname, kube_cluster_name, container_name, container_image, kube_namespace_name, kube_pod_name)
            spillway:container:labels
      - record: sysdig_container_cpu_used_percent
        expr: |
          100 * sysdig_container_cpu_cores_used / on (job, instance) group_left () spillway_host_cpus
      - record: spillway:io_bytes:ramp
        expr: |
          spillway_io_bytes_total{kind=~"file|net"} - clamp_min(
            idelta(spillway_io_bytes_total{kind=~"file|net"}[5m])
            - irate(spillway_io_bytes_total{kind=~"file|net"}[5m])
              * (time() - timestamp(spillway_io_bytes_total{kind=~"file|net"})),
            0)
          or spillway_io_bytes_total{kind=~"file|net"}
      - record: spillway:program_opens:ramp
        expr: |
          spillway_program_opens_total - clamp_min(
            idelta(spillway_program_opens_total[5m])
            - irate(spillway_program_opens_total[5m])
              * (time() - timestamp(spillway_program_opens_total)),
            0)
          or spillway_program_opens_total
      - record: spillway:program_open_errors:ramp
        expr: |
          spillway_program_open_errors_total - clamp_min(
            idelta(spillway_program_open_errors_total[5m])
            - irate(spillway_program_open_errors_total[5m])
              * (time() - timestamp(spillway_program_open_errors_total)),
            0)
          or spillway_program_open_errors_total
      - record: sysdig_program_file_in_bytes
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            label_replace(
              (idelta(spillway:io_bytes:ramp{kind="file",direction="read"}[5m]) >= 0
                and spillway:io_bytes:ramp{kind="file",direction="read"})
              or (spillway:io_bytes:ramp{kind="file",direction="read"}
                and idelta(spillway:io_bytes:ramp{kind="file",direction="read"}[5m])),
              "program_name", "$1", "program", "(.*)")
          )
          * on (job, instance, container_id)
            group_left (host_hostname, kube_cluster_name, container_name, container_image, kube_namespace_name, kube_pod_name)
            spillway:container:labels
      - record: sysdig_program_file_out_bytes
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            label_replace(
              (idelta(spillway:io_bytes:ramp{kind="file",direction="write"}[5m]) >= 0
                and spillway:io_bytes:ramp{kind="file",direction="write"})
              or (spillway:io_bytes:ramp{kind="file",direction="write"}
                and idelta(spillway:io_bytes:ramp{kind="file",direction="write"}[5m])),
              "program_name", "$1", "program", "(.*)")
          )
          * on (job, instance, container_id)
            group_left (host_hostname, kube_cluster_name, container_name, container_image, kube_namespace_name, kube_pod_name)
            spillway:container:labels
      - record: sysdig_program_file_total_bytes
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            label_replace(
              (idelta(spillway:io_bytes:ramp{kind="file"}[5m]) >= 0
                and spillway:io_bytes:ramp{kind="file"})
              or (spillway:io_bytes:ramp{kind="file"}
                and idelta(spillway:io_bytes:ramp{kind="file"}[5m])),
              "program_name", "$1", "program", "(.*)")
          )
          * on (job, instance, container_id)
            group_left (host_hostname, kube_cluster_name, container_name, container_image, kube_namespace_name, kube_pod_name)
            spillway:container:labels
      - record: sysdig_program_net_in_bytes
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            label_replace(
              (idelta(spillway:io_bytes:ramp{kind="net",direction="read"}[5m]) >= 0
                and spillway:io_bytes:ramp{kind="net",direction="read"})
              or (spillway:io_bytes:ramp{kind="net",direction="read"}
                and idelta(spillway:io_bytes:ramp{kind="net",direction="read"}[5m])),
              "program_name", "$1", "program", "(.*)")
          )
          * on (job, instance, container_id)
            group_left (host_hostname, kube_cluster_name, container_name, container_image, kube_namespace_name, kube_pod_name)
            spillway:container:labels
      - record: sysdig_program_net_out_bytes
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            label_replace(
              (idelta(spillway:io_bytes:ramp{kind="net",direction="write"}[5m]) >= 0
                and spillway:io_bytes:ramp{kind="net",direction="write"})
              or (spillway:io_bytes:ramp{kind="net",direction="write"}
                and idelta(spillway:io_bytes:ramp{kind="net",direction="write"}[5m])),
              "program_name", "$1", "program", "(.*)")
          )
          * on (job, instance, container_id)
            group_left (host_hostname, kube_cluster_name, container_name, container_image, kube_namespace_name, kube_pod_name)
            spillway:container:labels
      - record: sysdig_program_net_total_bytes
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            label_replace(
              (idelta(spillway:io_bytes:ramp{kind="net"}[5m]) >= 0
                and spillway:io_bytes:ramp{kind="net"})
              or (spillway:io_bytes:ramp{kind="net"}
                and idelta(spillway:io_bytes:ramp{kind="net"}[5m])),
              "program_name", "$1", "program", "(.*)")
          )
          * on (job, instance, container_id)
            group_left (host_hostname, kube_cluster_name, container_name, container_image, kube_namespace_name, kube_pod_name)
            spillway:container:labels
      - record: sysdig_program_file_open_count
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            label_replace(
              (idelta(spillway:program_opens:ramp[5m]) >= 0
                and spillway:program_opens:ramp)
              or (spillway:program_opens:ramp
                and idelta(spillway:program_opens:ramp[5m])),
              "program_name", "$1", "program", "(.*)")
          )
          * on (job, instance, container_id)
            group_left (host_hostname, kube_cluster_name, container_name, container_image, kube_namespace_name, kube_pod_name)
            spillway:container:labels
      - record: sysdig_program_file_error_total_count
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            label_replace(
              (idelta(spillway:io_errors:ramp[5m]) >= 0
                and spillway:io_errors:ramp)
              or (spillway:io_errors:ramp
                and idelta(spillway:io_errors:ramp[5m]))
              or (idelta(spillway:program_open_errors:ramp[5m]) >= 0
                and spillway:program_open_errors:ramp)
              or (spillway:program_open_errors:ramp
                and idelta(spillway:program_open_errors:ramp[5m])),
              "program_name", "$1", "program", "(.*)")
          )
          * on (job, instance, container_id)
            group_left (host_hostname, kube_cluster_name, container_name, container_image, kube_namespace_name, kube_pod_name)
            spillway:container:labels
      - record: sysdig_program_cpu_cores_used
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            label_replace(
              (rate(spillway_program_cpu_seconds_total[30s])
                or irate(spillway_program_cpu_seconds_total[5m]))
              and spillway_program_cpu_seconds_total,
              "program_name", "$1", "program", "(.*)")
          )
          * on (job, instance, container_id)
            group_left (host_hostname, kube_cluster_name, container_name, container_image, kube_namespace_name, kube_pod_name)
            spillway:container:labels
      - record: sysdig_program_memory_used_bytes
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            label_replace(
              spillway_program_resident_memory_bytes,
              "program_name", "$1", "program", "(.*)")
          )
          * on (job, instance, container_id)
            group_left (host_hostname, kube_cluster_name, container_name, container_image, kube_namespace_name, kube_pod_name)
            spillway:container:labels
      - record: sysdig_program_proc_count
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            label_replace(
              spillway_program_processes,
              "program_name", "$1", "program", "(.*)")
          )
          * on (job, instance, container_id)
            group_left (host_hostname, kube_cluster_name, container_name, container_image, kube_namespace_name, kube_pod_name)
            spillway:container:labels
      - record: sysdig_program_thread_count
        expr: |
          sum without (kind, direction, program, workload, namespace, pod, container) (
            label_replace(
              spillway_program_threads,
              "program_name", "$1", "program", "(.*)")
          )
          * on (job, instance, container_id)
            group_left (host_hostname, kube_cluster_name, container_name, container_image, kube_namespace_name, kube_pod_name)
            spillway:container:labels
      - record: sysdig_program_cpu_used_percent
        expr: |
          100 * sysdig_program_cpu_cores_used / on (job, instance) group_left () spillway_host_cpus

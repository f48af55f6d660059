rule_files: [../rules/sysdig.yaml]
evaluation_interval: 10s

# Every series, with its labels. A container's values are ten times its program's, and the host's a
# hundred times, so that a rule that reads the wrong scope fails.
tests:
  - interval: 30s
    input_series:
      - series: spillway_host_info{agent_tag_team="a",hostname="n1",cluster="prod"}
        values: 1x4
      - series: spillway_host_cpus{agent_tag_team="a"}
        values: 4x4
      - series: spillway_container_info{agent_tag_team="a",container_id="abc",namespace="shop",pod="web-1",container="web",workload="web",name="web",image="nginx:1"}
        values: 1x4
      - series: spillway_io_bytes_total{agent_tag_team="a",container_id="abc",pod="web-1",program="nginx",kind="file",direction="read"}
        values: 0+3x4
      - series: spillway_io_bytes_total{agent_tag_team="a",container_id="abc",pod="web-1",program="nginx",kind="file",direction="write"}
        values: 0+6x4
      - series: spillway_io_bytes_total{agent_tag_team="a",container_id="abc",pod="web-1",program="nginx",kind="net",direction="read"}
        values: 0+12x4
      - series: spillway_io_bytes_total{agent_tag_team="a",container_id="abc",pod="web-1",program="nginx",kind="net",direction="write"}
        values: 0+24x4
      - series: spillway_io_bytes_total{agent_tag_team="a",container_id="abc",pod="web-1",program="nginx",kind="ipc",direction="read"}
        values: 0+48x4
      - series: spillway_io_errors_total{agent_tag_team="a",container_id="abc",pod="web-1",program="nginx",kind="file",direction="read"}
        values: 0+15x4
      - series: spillway_io_errors_total{agent_tag_team="a",container_id="abc",pod="web-1",program="nginx",kind="net",direction="read"}
        values: 0+21x4
      - series: spillway_program_opens_total{agent_tag_team="a",container_id="abc",pod="web-1",program="nginx"}
        values: 0+27x4
      - series: spillway_program_open_errors_total{agent_tag_team="a",container_id="abc",pod="web-1",program="nginx"}
        values: 0+18x4
      - series: spillway_program_cpu_seconds_total{agent_tag_team="a",container_id="abc",pod="web-1",program="nginx"}
        values: 0+60x4
      - series: spillway_program_resident_memory_bytes{agent_tag_team="a",container_id="abc",pod="web-1",program="nginx"}
        values: 4096x4
      - series: spillway_program_processes{agent_tag_team="a",container_id="abc",pod="web-1",program="nginx"}
        values: 13x4
      - series: spillway_program_threads{agent_tag_team="a",container_id="abc",pod="web-1",program="nginx"}
        values: 14x4
      - series: spillway_container_io_bytes_total{agent_tag_team="a",container_id="abc",namespace="shop",pod="web-1",container="web",workload="web",kind="file",direction="read"}
        values: 0+30x4
      - series: spillway_container_io_bytes_total{agent_tag_team="a",container_id="abc",namespace="shop",pod="web-1",container="web",workload="web",kind="file",direction="write"}
        values: 0+60x4
      - series: spillway_container_io_bytes_total{agent_tag_team="a",container_id="abc",namespace="shop",pod="web-1",container="web",workload="web",kind="net",direction="read"}
        values: 0+120x4
      - series: spillway_container_io_bytes_total{agent_tag_team="a",container_id="abc",namespace="shop",pod="web-1",container="web",workload="web",kind="net",direction="write"}
        values: 0+240x4
      - series: spillway_container_io_bytes_total{agent_tag_team="a",container_id="abc",namespace="shop",pod="web-1",container="web",workload="web",kind="ipc",direction="read"}
        values: 0+480x4
      - series: spillway_container_opens_total{agent_tag_team="a",container_id="abc",namespace="shop",pod="web-1",container="web",workload="web"}
        values: 0+270x4
      - series: spillway_container_open_errors_total{agent_tag_team="a",container_id="abc",namespace="shop",pod="web-1",container="web",workload="web"}
        values: 0+180x4
      - series: spillway_container_cpu_seconds_total{agent_tag_team="a",container_id="abc",namespace="shop",pod="web-1",container="web",workload="web"}
        values: 0+600x4
      - series: spillway_container_resident_memory_bytes{agent_tag_team="a",container_id="abc",namespace="shop",pod="web-1",container="web",workload="web"}
        values: 40960x4
      - series: spillway_container_processes{agent_tag_team="a",container_id="abc",namespace="shop",pod="web-1",container="web",workload="web"}
        values: 130x4
      - series: spillway_container_threads{agent_tag_team="a",container_id="abc",namespace="shop",pod="web-1",container="web",workload="web"}
        values: 140x4
      - series: spillway_host_io_bytes_total{agent_tag_team="a",kind="file",direction="read"}
        values: 0+300x4
      - series: spillway_host_io_bytes_total{agent_tag_team="a",kind="file",direction="write"}
        values: 0+600x4
      - series: spillway_host_io_bytes_total{agent_tag_team="a",kind="net",direction="read"}
        values: 0+1200x4
      - series: spillway_host_io_bytes_total{agent_tag_team="a",kind="net",direction="write"}
        values: 0+2400x4
      - series: spillway_host_io_bytes_total{agent_tag_team="a",kind="ipc",direction="read"}
        values: 0+4800x4
      - series: spillway_host_io_errors_total{agent_tag_team="a",kind="file",direction="read"}
        values: 0+1500x4
      - series: spillway_host_io_errors_total{agent_tag_team="a",kind="net",direction="read"}
        values: 0+2100x4
      - series: spillway_host_opens_total{agent_tag_team="a"}
        values: 0+2700x4
      - series: spillway_host_open_errors_total{agent_tag_team="a"}
        values: 0+1800x4
      - series: spillway_host_cpu_seconds_total{agent_tag_team="a"}
        values: 0+6000x4
      - series: spillway_host_resident_memory_bytes{agent_tag_team="a"}
        values: 409600x4
      - series: spillway_host_processes{agent_tag_team="a"}
        values: 1300x4
      - series: spillway_host_threads{agent_tag_team="a"}
        values: 1400x4
    promql_expr_test:
      - expr: round(sysdig_program_file_in_bytes)
        eval_time: 2m
        exp_samples:
          - labels: &program '{agent_tag_team="a",host_hostname="n1",kube_cluster_name="prod",container_id="abc",container_name="web",container_image="nginx:1",kube_namespace_name="shop",kube_pod_name="web-1",program_name="nginx"}'
            value: 1
      - {expr: round(sysdig_program_file_out_bytes), eval_time: 2m, exp_samples: [{labels: *program , value: 2}]}
      - {expr: round(sysdig_program_file_total_bytes), eval_time: 2m, exp_samples: [{labels: *program , value: 3}]}
      - {expr: round(sysdig_program_net_in_bytes), eval_time: 2m, exp_samples: [{labels: *program , value: 4}]}
      - {expr: round(sysdig_program_net_out_bytes), eval_time: 2m, exp_samples: [{labels: *program , value: 8}]}
      - {expr: round(sysdig_program_net_total_bytes), eval_time: 2m, exp_samples: [{labels: *program , value: 12}]}
      - {expr: round(sysdig_program_file_open_count), eval_time: 2m, exp_samples: [{labels: *program , value: 9}]}
      - {expr: round(sysdig_program_file_error_total_count), eval_time: 2m, exp_samples: [{labels: *program , value: 11}]}
      - {expr: round(sysdig_program_cpu_cores_used), eval_time: 2m, exp_samples: [{labels: *program , value: 2}]}
      - {expr: round(sysdig_program_cpu_used_percent), eval_time: 2m, exp_samples: [{labels: *program , value: 50}]}
      - {expr: round(sysdig_program_memory_used_bytes), eval_time: 2m, exp_samples: [{labels: *program , value: 4096}]}
      - {expr: round(sysdig_program_proc_count), eval_time: 2m, exp_samples: [{labels: *program , value: 13}]}
      - {expr: round(sysdig_program_thread_count), eval_time: 2m, exp_samples: [{labels: *program , value: 14}]}
      - expr: round(sysdig_container_file_in_bytes)
        eval_time: 2m
        exp_samples:
          - labels: &container '{agent_tag_team="a",host_hostname="n1",kube_cluster_name="prod",container_id="abc",container_name="web",container_image="nginx:1",kube_namespace_name="shop",kube_pod_name="web-1"}'
            value: 10
      - {expr: round(sysdig_container_file_out_bytes), eval_time: 2m, exp_samples: [{labels: *container , value: 20}]}
      - {expr: round(sysdig_container_file_total_bytes), eval_time: 2m, exp_samples: [{labels: *container , value: 30}]}
      - {expr: round(sysdig_container_net_in_bytes), eval_time: 2m, exp_samples: [{labels: *container , value: 40}]}
      - {expr: round(sysdig_container_net_out_bytes), eval_time: 2m, exp_samples: [{labels: *container , value: 80}]}
      - {expr: round(sysdig_container_net_total_bytes), eval_time: 2m, exp_samples: [{labels: *container , value: 120}]}
      - {expr: round(sysdig_container_file_open_count), eval_time: 2m, exp_samples: [{labels: *container , value: 90}]}
      - {expr: round(sysdig_container_file_error_total_count), eval_time: 2m, exp_samples: [{labels: *container , value: 65}]}
      - {expr: round(sysdig_container_cpu_cores_used), eval_time: 2m, exp_samples: [{labels: *container , value: 20}]}
      - {expr: round(sysdig_container_cpu_used_percent), eval_time: 2m, exp_samples: [{labels: *container , value: 500}]}
      - {expr: round(sysdig_container_memory_used_bytes), eval_time: 2m, exp_samples: [{labels: *container , value: 40960}]}
      - {expr: round(sysdig_container_proc_count), eval_time: 2m, exp_samples: [{labels: *container , value: 130}]}
      - {expr: round(sysdig_container_thread_count), eval_time: 2m, exp_samples: [{labels: *container , value: 140}]}
      - expr: round(sysdig_host_file_in_bytes)
        eval_time: 2m
        exp_samples:
          - labels: &host '{agent_tag_team="a",host_hostname="n1",kube_cluster_name="prod"}'
            value: 100
      - {expr: round(sysdig_host_file_out_bytes), eval_time: 2m, exp_samples: [{labels: *host , value: 200}]}
      - {expr: round(sysdig_host_file_total_bytes), eval_time: 2m, exp_samples: [{labels: *host , value: 300}]}
      - {expr: round(sysdig_host_net_in_bytes), eval_time: 2m, exp_samples: [{labels: *host , value: 400}]}
      - {expr: round(sysdig_host_net_out_bytes), eval_time: 2m, exp_samples: [{labels: *host , value: 800}]}
      - {expr: round(sysdig_host_net_total_bytes), eval_time: 2m, exp_samples: [{labels: *host , value: 1200}]}
      - {expr: round(sysdig_host_file_open_count), eval_time: 2m, exp_samples: [{labels: *host , value: 900}]}
      - {expr: round(sysdig_host_file_error_total_count), eval_time: 2m, exp_samples: [{labels: *host , value: 1100}]}
      - {expr: round(sysdig_host_cpu_cores_used), eval_time: 2m, exp_samples: [{labels: *host , value: 200}]}
      - {expr: round(sysdig_host_cpu_used_percent), eval_time: 2m, exp_samples: [{labels: *host , value: 5000}]}
      - {expr: round(sysdig_host_memory_used_bytes), eval_time: 2m, exp_samples: [{labels: *host , value: 409600}]}
      - {expr: round(sysdig_host_proc_count), eval_time: 2m, exp_samples: [{labels: *host , value: 1300}]}
      - {expr: round(sysdig_host_thread_count), eval_time: 2m, exp_samples: [{labels: *host , value: 1400}]}

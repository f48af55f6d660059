rule_files: [../rules/sysdig.yaml]
evaluation_interval: 10s

tests:
  # At each scrape interval, reads run at 1000 bytes a second, and one burst writes 7777 bytes.
  - name: scraped every 2 s
    interval: 2s
    input_series:
      - {series: &host 'spillway_host_info{hostname="n1"}', values: 1x180}
      - series: &read 'spillway_host_io_bytes_total{kind="file",direction="read"}'
        values: 5000000+2000x180
      - series: &write 'spillway_host_io_bytes_total{kind="file",direction="write"}'
        values: 0x7 7777x180
    promql_expr_test: &even_and_exact
      - expr: round(min_over_time(sysdig_host_file_in_bytes[2m]), 0.01)
        eval_time: 6m
        exp_samples: [{labels: '{host_hostname="n1"}', value: 10000}]
      - expr: round(max_over_time(sysdig_host_file_in_bytes[10m]), 0.01)
        eval_time: 6m
        exp_samples: [{labels: '{host_hostname="n1"}', value: 10000}]
      - expr: round(sum_over_time(sysdig_host_file_out_bytes[10m]), 0.01)
        eval_time: 6m
        exp_samples: [{labels: '{host_hostname="n1"}', value: 7777}]

  - name: scraped every 10 s
    interval: 10s
    input_series:
      - {series: *host , values: 1x36}
      - series: *read
        values: 5000000+10000x36
      - series: *write
        values: 0x1 7777x36
    promql_expr_test: *even_and_exact

  - name: scraped every 15 s
    interval: 15s
    input_series:
      - {series: *host , values: 1x24}
      - series: *read
        values: 5000000+15000x24
      - series: *write
        values: 0x1 7777x24
    promql_expr_test: *even_and_exact

  - name: scraped every 45 s
    interval: 45s
    input_series:
      - {series: *host , values: 1x8}
      - series: *read
        values: 5000000+45000x8
      - series: *write
        values: 0x1 7777x8
    promql_expr_test: *even_and_exact

  - name: scraped every 60 s
    interval: 60s
    input_series:
      - {series: *host , values: 1x6}
      - series: *read
        values: 5000000+60000x6
      - series: *write
        values: 0x1 7777x6
    promql_expr_test: *even_and_exact

  - name: scraped every 120 s
    interval: 120s
    input_series:
      - {series: *host , values: 1x3}
      - series: *read
        values: 5000000+120000x3
      - series: *write
        values: 0x1 7777x3
    promql_expr_test: *even_and_exact

  - name: failed scrapes and a restart neither lose bytes nor count them twice
    interval: 30s
    input_series:
      - {series: *host , values: 1 1 1 1 stale _ 1x7}
      - {series: *read , values: 100 400 700 700 stale _ 1600 1900 1900 50 350 350 350 350}
    promql_expr_test:
      - expr: round(sum_over_time(sysdig_host_file_in_bytes[10m]), 0.01)
        eval_time: 6m
        exp_samples: [{labels: '{host_hostname="n1"}', value: 2150}]
      - expr: sysdig_host_file_in_bytes
        eval_time: 2m30s
        exp_samples: []

  - name: a program outside containers has the host's labels, and is in no container's sum
    interval: 30s
    input_series:
      - {series: *host , values: 1x4}
      - {series: 'spillway_program_processes{program="cron"}', values: 1x4}
      - {series: 'spillway_io_errors_total{program="cron",kind="file"}', values: 0+30x4}
    promql_expr_test:
      - expr: round({__name__=~"sysdig_.*_file_error_total_count"})
        eval_time: 2m
        exp_samples: [{labels: '{host_hostname="n1",program_name="cron"}', value: 10}]

# A starting point. Every key is optional; docs/configuration.md describes them all.
interval: 10s
retention: 30d

web:
  # url: https://kubevitals.example.com
  # behind_proxy: true

notify:
  receivers:
    # - name: pager
    #   alertmanager: [http://alertmanager:9093]

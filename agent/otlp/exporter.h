#pragma once

#include <functional>
#include <memory>

#include "agent/analyzer/snapshot.h"
#include "config/settings.h"

namespace spillway {

// Pushes the metrics to an OpenTelemetry endpoint from a thread of its own; see docs/otlp.md.
class OtlpExporter {
 public:
  // `latest` is called from that thread, and may return null while there is no snapshot yet.
  // Throws SettingsError if a TLS file or a header is unusable.
  OtlpExporter(const OtlpSettings& settings,
               std::function<std::shared_ptr<const Snapshot>()> latest);

  // Makes one last push, and gives it two seconds at most.
  ~OtlpExporter();

  // Safe from any thread.
  OtlpCounts counts() const;

 private:
  class Worker;
  std::unique_ptr<Worker> worker_;
};

}  // namespace spillway

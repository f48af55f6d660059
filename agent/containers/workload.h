#pragma once

#include <map>
#include <string>
#include <string_view>

namespace spillway {

// The name of the Deployment, StatefulSet, DaemonSet, Job or CronJob that owns a pod, read from the
// marks that their controllers leave in its name and labels. Empty for any other pod.
std::string workload_of(std::string_view pod, const std::map<std::string, std::string>& labels);

}  // namespace spillway

#include "agent/containers/workload.h"

#include <cstddef>

namespace spillway {
namespace {

constexpr std::size_t kRandomLength = 5;
constexpr std::size_t kScheduleDigits = 8;  // minutes since 1970
constexpr auto kNotFound = std::string_view::npos;

std::string_view last_part(std::string_view name) { return name.substr(name.rfind('-') + 1); }

std::string_view without_last_part(std::string_view name) {
  return name.substr(0, name.rfind('-'));
}

// A generated name is "OWNER-", cut to 58 characters, and then five random ones.
std::string_view generator_of(std::string_view pod) {
  if (pod.size() > kRandomLength) pod.remove_suffix(kRandomLength);
  if (pod.ends_with('-')) pod.remove_suffix(1);
  return pod;
}

// A ReplicaSet is "DEPLOYMENT-HASH", of which the cut may have left only a part.
std::string_view deployment_of(std::string_view replica_set, std::string_view hash) {
  return hash.starts_with(last_part(replica_set)) ? without_last_part(replica_set) : replica_set;
}

// A CronJob's jobs are "CRONJOB-MINUTE". Naming each would make a new workload of every run.
std::string_view owner_of_job(std::string_view job) {
  const std::string_view minute = last_part(job);
  const bool scheduled =
      minute.size() == kScheduleDigits && minute.find_first_not_of("0123456789") == kNotFound;
  return scheduled ? without_last_part(job) : job;
}

}  // namespace

std::string workload_of(std::string_view pod, const std::map<std::string, std::string>& labels) {
  if (const auto hash = labels.find("pod-template-hash"); hash != labels.end()) {
    return std::string(deployment_of(generator_of(pod), hash->second));
  }
  if (labels.contains("statefulset.kubernetes.io/pod-name")) {
    return std::string(without_last_part(pod));
  }
  if (labels.contains("pod-template-generation")) return std::string(generator_of(pod));
  for (const char* key : {"batch.kubernetes.io/job-name", "job-name"}) {
    if (const auto job = labels.find(key); job != labels.end()) {
      return std::string(owner_of_job(job->second));
    }
  }
  return {};
}

}  // namespace spillway

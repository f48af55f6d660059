#include "agent/loop/least_privilege.h"

#include <netinet/in.h>

#include "agent/api/transport.h"
#include "agent/containers/sockets.h"

namespace spillway {
namespace {

bool is_reserved(const HostPort& address) {
  return address.port > 0 && address.port < IPPORT_RESERVED;
}

void add(std::vector<std::string>& paths, const TlsFiles& tls) {
  paths.insert(paths.end(), {tls.certificate, tls.key, tls.ca});
}

}  // namespace

Capabilities capabilities_in_use(const Settings& settings, const ScopeRequest& scope,
                                 const std::string& api_address, LaterFiles files) {
  Capabilities needed{CAP_SYS_NICE};
  if (!scope.command.empty()) needed.insert(CAP_KILL);
  if (settings.shedding != SheddingMode::kKernel) {
    needed.insert({CAP_SYS_PTRACE, CAP_DAC_READ_SEARCH});
  }

  const ApiAddress api = api_address == "off" ? ApiAddress() : parse_api_address(api_address);
  if (is_reserved(api.tcp) || is_reserved(settings.prometheus_listen.value_or(HostPort())) ||
      (settings.sysdig && is_reserved(settings.sysdig->status))) {
    needed.insert(CAP_NET_BIND_SERVICE);
  }

  add(files.read, settings.grpc.tls);
  add(files.read, settings.otlp.tls);
  if (settings.sysdig) add(files.read, settings.sysdig->web.tls);
  files.read.push_back(settings.policy);  // if it is a plugin, a reload opens it again
  for (const std::string& path : files.read) needed.merge(capabilities_to_read(path));

  if (!api.path.empty()) files.written.push_back(api.path);
  if (!settings.audit.directory.empty()) {
    files.written.insert(files.written.end(), {settings.audit.directory, settings.audit.key});
  }
  for (const std::string& path : files.written) needed.merge(capabilities_to_write(path));

  const RuntimeSockets sockets =
      choose_sockets(settings.containers, scope.host, settings.host_root);
  for (const RuntimeSocket& socket : sockets.in_use) {
    needed.merge(capabilities_to_connect(sockets.host_root + socket.path));
  }
  return needed;
}

}  // namespace spillway

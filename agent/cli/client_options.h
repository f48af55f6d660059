#pragma once

#include <CLI/CLI.hpp>
#include <string>

#include "agent/client/connection.h"

namespace spillway {

// A command that talks to a running agent.
inline CLI::App* add_client(CLI::App& app, ConnectOptions& connect, const std::string& name,
                            const std::string& help) {
  CLI::App* client = app.add_subcommand(name, help);
  client->add_option("--connect", connect.address, "The agent's unix:PATH or HOST:PORT")
      ->type_name("ADDRESS")
      ->capture_default_str();
  client->add_option("--tls-certificate", connect.tls.certificate, "This client's")
      ->type_name("FILE");
  client->add_option("--tls-key", connect.tls.key, "That certificate's key")->type_name("FILE");
  client->add_option("--tls-ca", connect.tls.ca, "Who signed the agent's")->type_name("FILE");
  return client;
}

}  // namespace spillway

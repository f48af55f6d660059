#pragma once

#include <optional>
#include <string>

#include "agent/cli/audit_commands.h"
#include "agent/cli/client_options.h"

namespace spillway {

// `spillway audit` and the commands under it. The parser writes into this object.
class AuditOptions {
 public:
  explicit AuditOptions(CLI::App& app)
      : audit_(app.add_subcommand("audit", "Make a key for the audit trail, read it or check it")),
        keygen_(audit_->add_subcommand("keygen", "Make a pair of keys")),
        show_(audit_->add_subcommand("show", "Print the records, one JSON object a line")),
        verify_(audit_->add_subcommand("verify", "Check that a trail is intact")),
        challenge_(add_client(*audit_, connect_, "challenge",
                              "Ask a running agent for its signed head, and remember it")) {
    audit_->require_subcommand(0, 1);
    keygen_->add_option("FILE", path_, "For the private key; the public key goes to FILE.pub")
        ->required();
    for (CLI::App* command : {show_, verify_}) {
      command->add_option("DIR", path_, "As given to run --audit")->required();
    }
    for (CLI::App* command : {verify_, challenge_}) {
      command->add_option("--public-key", public_key_, "From audit keygen")
          ->type_name("FILE.pub")
          ->required();
    }
    verify_->add_option("--head", head_file_, "Also check the heads that challenge remembered")
        ->type_name("FILE");
    challenge_->add_option("--head", head_file_, "The heads so far; the new one is added")
        ->type_name("FILE")
        ->required();
  }
  AuditOptions(const AuditOptions&) = delete;
  AuditOptions& operator=(const AuditOptions&) = delete;

  bool was_given() const { return audit_->parsed(); }

  int run() const {
    // The parser reads an empty value as none, with which verify would check less than was asked.
    const std::string head_file = head_file_.value_or("");
    if (head_file.empty() && (*challenge_ || verify_->count("--head") > 0)) {
      throw SettingsError("--head has no value; name the file of remembered heads");
    }
    if (*challenge_) return audit_challenge_command(connect_, public_key_, head_file);
    if (audit_->get_subcommands().empty()) {
      throw SettingsError("say what to do: audit keygen, show, verify or challenge");
    }
    if (path_.empty()) throw SettingsError("the path is empty; see spillway audit --help");
    if (*keygen_) return audit_keygen_command(path_);
    if (*show_) return audit_show_command(path_);
    return audit_verify_command(path_, public_key_, head_file_);
  }

 private:
  std::string path_;
  std::string public_key_;
  std::optional<std::string> head_file_;
  ConnectOptions connect_;
  CLI::App* audit_;
  CLI::App* keygen_;
  CLI::App* show_;
  CLI::App* verify_;
  CLI::App* challenge_;
};

}  // namespace spillway

# shellcheck shell=bash
# Completion for spillway(1). It does not need the bash-completion package.

_spillway_offer() {
  mapfile -t COMPREPLY < <(compgen "$@" -- "${COMP_WORDS[COMP_CWORD]}")
}

_spillway() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
  local client='--connect --tls-certificate --tls-key --tls-ca' options i
  COMPREPLY=()

  if ((COMP_CWORD == 1)); then
    _spillway_offer -W 'run replay check-config status top set events audit --help --version'
    return
  fi

  # What follows -- is the traced command.
  for ((i = 2; i < COMP_CWORD; i++)); do
    if [[ ${COMP_WORDS[i]} == -- ]]; then
      if ((COMP_CWORD == i + 1)); then _spillway_offer -c; fi
      return
    fi
  done

  case ${COMP_WORDS[1]} in
  run)
    options='--set-point --config --policy --summary --shedding --listen --grpc --host-root'
    options+=' --audit --audit-key --user --pid --cgroup --host'
    ;;
  replay) options='--keep --seed --config --policy --summary' ;;
  status | events) options="$client --json" ;;
  top | set) options=$client ;;
  audit)
    if ((COMP_CWORD == 2)); then
      _spillway_offer -W 'keygen show verify challenge --help'
      return
    fi
    case ${COMP_WORDS[2]} in
    verify) options='--public-key --head' ;;
    challenge) options="$client --public-key --head" ;;
    esac
    ;;
  esac

  # With no reply, bash offers file names.
  case $previous in
  --policy | policy) _spillway_offer -W 'fair priority container' ;;
  --user) _spillway_offer -u ;;
  --shedding) _spillway_offer -W 'kernel userspace timeslice off' ;;
  *)
    if [[ $current == -* ]]; then
      _spillway_offer -W "$options --help"
    elif [[ $previous == set ]]; then
      _spillway_offer -W 'set_point policy priorities log.level'
    fi
    ;;
  esac
}

complete -o default -F _spillway spillway

name: statefix
description: Find, and optionally remove, what lived in vanished parents in Pulumi or Terraform state
inputs:
  command:
    description: scan, which changes nothing, or prune
    default: scan
  working-directory:
    description: The project's directory
    default: .
  arguments:
    description: Further arguments, one on each line, such as --stack=prod
    default: ""
  snapshot-key:
    description: Encrypts the snapshot that prune keeps as an artifact. Needed for prune
    default: ""
  artifact-name:
    description: The name of that artifact
    default: statefix-snapshots
outputs:
  exit-code:
    description: 0 nothing to do, 1 error, 2 findings remain, 3 a parent could not be checked
    value: ${{ steps.statefix.outputs.exit-code }}
  report:
    description: The path of the Markdown report, for a pull-request comment
    value: ${{ steps.statefix.outputs.report }}
runs:
  using: composite
  steps:
    - name: Build statefix, unless it is installed
      shell: bash
      run: |
        command -v statefix && exit
        "$GITHUB_ACTION_PATH/scripts/need-packages.sh" build
        make -s -C "$GITHUB_ACTION_PATH" -j"$(nproc)" BUILD="$RUNNER_TEMP/statefix-build"
        echo "$RUNNER_TEMP/statefix-build" >>"$GITHUB_PATH"
    - name: Run statefix
      id: statefix
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_SNAPSHOT_KEY: ${{ inputs.snapshot-key }}
      run: exec "$GITHUB_ACTION_PATH/scripts/action-step.sh"
    - name: Keep the snapshot
      if: always() && steps.statefix.outputs.snapshots != ''
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.statefix.outputs.snapshots }}
        include-hidden-files: true
        if-no-files-found: ignore

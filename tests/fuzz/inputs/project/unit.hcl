// A Terragrunt unit.
locals {
  own = read_terragrunt_config("terragrunt.hcl")
  dir = "${basename(get_terragrunt_dir())}${path_relative_to_include()}"
}
dependency "d" { config_path = "d/${local.dir}" }
inputs = { v = dependency.d.outputs.v, w = local.own.locals.dir }
generate "g" {
  path     = "g.tf"
  contents = <<-EOT
    variable "v" {}
    variable "w" {}
    provider "k" {
      host = "x${dependency.d.outputs.h}$${var.v}"
      exec { args = ${jsonencode(dependency.d.outputs.a)} }
    }
    output "o" { value = var.w }
  EOT
}

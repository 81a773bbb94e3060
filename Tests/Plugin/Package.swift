// swift-tools-version: 6.2
import PackageDescription

// Outside clients to be optimised: a plug-in, a program that loads it, and a program that holds each public type.
// scripts/check-install builds this beside a copy of the library.
let package = Package(
  name: "Plugin",
  products: [
    .library(name: "Plugin", type: .dynamic, targets: ["Plugin"]),
    .executable(name: "Host", targets: ["Host"]),
  ],
  dependencies: [.package(path: "../Observable", traits: [.defaults, "NATS"])],
  targets: [
    .target(name: "CBallast"),
    .target(name: "Plugin", dependencies: ["Observable", "CBallast"]),
    .executableTarget(name: "Host"),
    .executableTarget(
      name: "Holder", dependencies: ["Observable", .product(name: "ObservableNATS", package: "Observable")]),
  ]
)

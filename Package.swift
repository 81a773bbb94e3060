// swift-tools-version: 6.2
import PackageDescription

let withConcurrencyKit: BuildSettingCondition = .when(platforms: [.linux], traits: ["ConcurrencyKit"])
let onlyWithConcurrencyKit: TargetDependencyCondition? = .when(platforms: [.linux], traits: ["ConcurrencyKit"])
let onlyWithNATS: TargetDependencyCondition? = .when(traits: ["NATS"])

let package: Package = Package(
  name: "Observable",
  platforms: [.macOS(.v15), .iOS(.v18), .tvOS(.v18), .watchOS(.v11), .visionOS(.v2)],
  products: [
    .library(name: "Observable", targets: ["Observable"]),
    .library(name: "ObservableNATS", targets: ["ObservableNATS"]),
    .executable(name: "observable-bench", targets: ["ObservableBench"]),
  ],
  traits: [
    .trait(name: "ConcurrencyKit", description: "Lock-free notification on Linux. Needs libck-dev."),
    .trait(name: "NATS", description: "Observers in other processes, through a NATS server. Needs libnats-dev."),
    .default(enabledTraits: ["ConcurrencyKit"]),
  ],
  targets: [
    // No pkgConfig: ck's flags would give every client a warning.
    .systemLibrary(name: "CConcurrencyKit"),
    .target(
      name: "CObserverCore",
      dependencies: [.target(name: "CConcurrencyKit", condition: onlyWithConcurrencyKit)],
      cSettings: [.define("OC_ENABLED", withConcurrencyKit), .define("_GNU_SOURCE")],
      linkerSettings: [.linkedLibrary("ck", withConcurrencyKit)]),
    .target(
      name: "Observable",
      dependencies: [.target(name: "CObserverCore", condition: onlyWithConcurrencyKit)]),

    // No pkgConfig: without the trait and the library, it would give every client a warning.
    .systemLibrary(name: "CNATS"),
    .target(name: "ObservableNATS", dependencies: ["Observable", .target(name: "CNATS", condition: onlyWithNATS)]),

    .target(name: "CAllocationCounter", path: "Benchmarks/CAllocationCounter"),
    .executableTarget(
      name: "ObservableBench", dependencies: ["Observable", "CAllocationCounter"], path: "Benchmarks/ObservableBench"),
    .executableTarget(
      name: "observable-nats-bench",
      dependencies: ["Observable", "ObservableNATS", .target(name: "CNATS", condition: onlyWithNATS)],
      path: "Benchmarks/NATSBench"),

    .target(name: "CSandbox", path: "Tests/CSandbox"),
    .target(name: "TestSupport", dependencies: ["Observable"], path: "Tests/Support"),
    .executableTarget(
      name: "observable-stress", dependencies: ["Observable", "TestSupport", "CSandbox"], path: "Tests/Stress"),
    .testTarget(
      name: "ObservableTests", dependencies: ["Observable", "TestSupport", "CAllocationCounter", "CSandbox"]),
    .testTarget(
      name: "ObservableNATSTests",
      dependencies: ["ObservableNATS", "Observable", "TestSupport", .target(name: "CNATS", condition: onlyWithNATS)]),
    .testTarget(name: "ObservableBenchTests", dependencies: ["ObservableBench", "Observable"]),
    .testTarget(
      name: "MainActorClientTests", dependencies: ["Observable"], swiftSettings: [.defaultIsolation(MainActor.self)]),
  ],
  swiftLanguageModes: [.v6],
  cLanguageStandard: .c11
)

for target in package.targets where target.type != .system && !target.name.hasPrefix("C") {
  target.swiftSettings =
    (target.swiftSettings ?? []) + [
      .define("CK_BACKEND", withConcurrencyKit),
      .enableUpcomingFeature("ExistentialAny"),
      .enableUpcomingFeature("MemberImportVisibility"),
    ]
}

// swift-tools-version: 6.2
import PackageDescription

let withConcurrencyKit: BuildSettingCondition = .when(platforms: [.linux], traits: ["ConcurrencyKit"])
let onlyWithConcurrencyKit: TargetDependencyCondition? = .when(platforms: [.linux], traits: ["ConcurrencyKit"])

let package: Package = Package(
  name: "Observable",
  platforms: [.macOS(.v15), .iOS(.v18), .tvOS(.v18), .watchOS(.v11), .visionOS(.v2)],
  products: [
    .library(name: "Observable", targets: ["Observable"]),
    .executable(name: "observable-bench", targets: ["ObservableBench"]),
  ],
  traits: [
    .trait(name: "ConcurrencyKit", description: "Lock-free notification on Linux. Needs libck-dev."),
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

    .target(name: "CAllocationCounter", path: "Benchmarks/CAllocationCounter"),
    .executableTarget(
      name: "ObservableBench", dependencies: ["Observable", "CAllocationCounter"], path: "Benchmarks/ObservableBench"),

    .target(name: "CSandbox", path: "Tests/CSandbox"),
    .target(name: "TestSupport", dependencies: ["Observable"], path: "Tests/Support"),
    .executableTarget(
      name: "observable-stress", dependencies: ["Observable", "TestSupport", "CSandbox"], path: "Tests/Stress"),
    .testTarget(
      name: "ObservableTests", dependencies: ["Observable", "TestSupport", "CAllocationCounter", "CSandbox"]),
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

// Races notifiers against writers on every backend, at 1 to 16 threads, and checks exact counts.
//   observable-stress SECONDS [--seed N] [--without-membarrier]
//   observable-stress --race-in-a-callback
import CSandbox
import Foundation
import Observable
import TestSupport

func fail(_ message: String) -> Never {
  FileHandle.standardError.write(Data("observable-stress: \(message)\n".utf8))
  exit(1)
}

func residentMegabytes() -> String {
  let pages = (try? String(contentsOfFile: "/proc/self/statm", encoding: .utf8))?.split(separator: " ")[1]
  return pages.flatMap { Int($0) }.map { "\($0 * Int(getpagesize()) / 1_000_000)" } ?? "?"
}

func stress(seconds: Double, firstSeed: UInt64) {
  let plan = [1, 2, 4, 8, 16].flatMap { threads in Backend.available.map { (threads, $0) } }
  let (start, census, roundLength) = (Date(), Census(), min(seconds * 0.75 / Double(plan.count * 2), 3))
  var (seed, operations, nextReport) = (firstSeed, 0, 0.0)
  Diagnostics.countNodes()
  print("Seed \(firstSeed)\nseconds\toperations\tresident MB")
  repeat {
    for backend in Backend.available {
      let (waits, late) = raceCancelAndWait(on: backend, seconds: min(seconds / 8, 2))
      guard late == 0 else { fail("\(backend): \(late) of \(waits) calls of cancelAndWait returned early") }
      let (drains, isStuck) = raceDrainAndLastSend(on: backend, seconds: min(seconds / 16, 1))
      guard !isStuck else { fail("\(backend): drain number \(drains) was never woken") }
      operations += waits + drains
    }
    for (threads, backend) in plan {
      for _ in 0..<2 {
        let round = Round(backend: backend, census: census)
        let faults = round.run(threads: threads, seconds: roundLength, seed: seed)
        guard faults.isEmpty else { fail("\(backend), \(threads) threads, seed \(seed): \(faults)") }
        operations += round.operations.value
        seed += 1
      }
      guard eventually({ Diagnostics.liveNodeCount == 0 && census.alive == 0 }) else {
        fail("\(backend), \(threads) threads: \(Diagnostics.liveNodeCount) nodes and \(census.alive) objects are left")
      }
      guard -start.timeIntervalSinceNow >= nextReport else { continue }
      print("\(Int(-start.timeIntervalSinceNow))\t\(operations)\t\(residentMegabytes())")
      fflush(nil)
      nextReport += max(seconds / 15, 2)
    }
  } while -start.timeIntervalSinceNow < seconds
  print("\(operations) operations in \(Int(-start.timeIntervalSinceNow)) s, with exact counts and no node left")
}

/// For ThreadSanitizer to find: the library must not order two senders, and so hide their race.
func raceInACallback() {
  final class Unguarded: @unchecked Sendable { var count = 0 }
  let (emitter, unguarded) = (Emitter<Int>(), Unguarded())
  emitter.subscribe { unguarded.count += $0 }.detach()
  onThreads(2) { _ in emitter.send(1) }
  exit(0)
}

var arguments = Array(CommandLine.arguments.dropFirst())
if arguments == ["--race-in-a-callback"] { raceInACallback() }
if let index = arguments.firstIndex(of: "--without-membarrier") {
  arguments.remove(at: index)
  guard sandbox_refuse_membarrier() else { fail("this system does not let a process refuse membarrier") }
}
let seed = arguments.count == 3 && arguments[1] == "--seed" ? UInt64(arguments[2]) : nil
guard arguments.count == (seed == nil ? 1 : 3), let seconds = Double(arguments[0]), seconds > 0, seconds.isFinite else {
  fail("usage: observable-stress SECONDS [--seed N] [--without-membarrier]")
}
stress(seconds: seconds, firstSeed: seed ?? .random(in: 0..<1 << 48))

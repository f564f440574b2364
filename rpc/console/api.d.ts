// The API's messages as the page gets them: the JSON form of proto/apipb, as far as it is used.

/** JSON gives a 64-bit number as a string. */
type Int64 = string;
type Counts = Record<string, number | undefined>;

interface Resources { memoryMb: Int64; vcores: Int64; named: Record<string, Int64 | undefined> }

interface Session { user: string; role: string; replica: string; consoles: Record<string, string>; now: number }

interface Replica {
  name: string; address: string; role: string; healthy: boolean; voter: boolean; error: string; version: string;
  term: Int64; lastIndex: Int64; commitIndex: Int64; appliedIndex: Int64; snapshotIndex: Int64;
  lastContactMs: Int64; storageBytes: Int64; memoryBytes: Int64;
}
interface RaftStatus { leader: string; term: Int64; replicas: Replica[]; toleratedFailures: number }
interface Election { epoch: Int64; term: Int64; leader: string; at: Int64; gapMs: Int64 }
interface QueueSample { at: Int64; memoryMb: Int64; vcores: Int64; pendingContainers: Int64 }
interface Past { elections: Election[]; samples: QueueSample[]; since: Int64; now: Int64 }

interface Queue {
  path: string; leaf: boolean; state: string; dynamic: boolean; activeApps: number; pendingApps: number; pendingContainers: Int64;
  guaranteed: Resources; maximum: Resources; used: Resources; reserved: Resources; pending: Resources; amLimit: Resources; amUsed: Resources;
}

interface App {
  id: string; name: string; user: string; queue: string; kind: string; state: string; diagnostics: string; command: string[];
  containers: number; pending: Int64; used: Resources; priority: number; attempt: number; preempted: number; warned: number;
  submitted: Int64; finished: Int64; deadline: Int64; tasks: number; tasksSucceeded: number; tasksFailed: number;
  mayAdminister: boolean; mayInspect: boolean;
}
interface Attempt { id: string; state: string; started: Int64; finished: Int64; node: string; diagnostics: string }
interface Want { count: number; size: Resources; label: string; master: boolean }
interface Container { id: string; appId: string; node: string; size: Resources; phase: string; allocated: Int64; master: boolean }
interface Run { task: number; try: number; containerId: string; node: string; state: string; exitStatus: number; diagnostics: string }
/** Output is in base64. */
interface LogChunk { stdout: string; stderr: string; complete: boolean; missing: boolean; caughtUp: boolean }

interface ClusterNode {
  name: string; kind: string; condition: string; skipReason: string; containers: number; capacity: Resources; used: Resources;
  rack: string; label: string; reservedFor: string; overridden: boolean; drainDeadlineMs: Int64; unenforced: string; state: string;
}
/** All but the names are in base64. */
interface NodeMap { names: string[]; conditions: string; memory: string; vcores: string }

interface Replies {
  "sign-in": { token: string };
  "sign-out": object;
  session: Session;
  link: { code: string };
  Status: RaftStatus;
  History: Past;
  ListQueues: { queues: Queue[]; partitions: string[] };
  SearchNodes: { nodes: ClusterNode[]; total: number; conditions: Counts; capacity: Resources; used: Resources; containers: Int64; map?: NodeMap };
  InspectNode: { node: ClusterNode; containers: Container[] };
  DrainNode: ClusterNode;
  SearchApps: { apps: App[]; total: number; states: Counts; pending: Int64 };
  GetApp: App;
  InspectApp: { attempts: Attempt[]; wants: Want[]; containers: Container[] };
  ExplainApp: { reason: string; message: string; never: boolean };
  ListRuns: { runs: Run[]; total: number };
  ReadLogs: { chunks: LogChunk[]; unreachable: boolean; removed: boolean };
  KillApp: App;
}

-- Posts the file args[1], and counts the replies that equal the file args[2].
-- Between requests a connection rests for a random time with a mean of args[3] milliseconds.

local function read(path)
  return assert(io.open(path, "rb")):read("*a")
end

local threads = {}

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  post, expected, rest = wrk.format("POST", nil, nil, read(args[1])), read(args[2]), args[3]
  right, shed, wrong = 0, 0, 0
end

function request()
  return post
end

function delay()
  return 2 * rest * math.random()
end

function response(status, headers, body)
  if status == 200 and body == expected then
    right = right + 1
  elseif status == 503 and headers["retry-after"] then
    shed = shed + 1
  else
    wrong = wrong + 1
  end
end

function done(summary)
  local thread, errors = threads[1], summary.errors
  local lost = errors.connect + errors.read + errors.write + errors.timeout
  io.write(string.format(
    '{"seconds": %f, "right": %d, "shed": %d, "wrong": %d}\n',
    summary.duration / 1e6, thread:get("right"), thread:get("shed"), thread:get("wrong") + lost
  ))
end
